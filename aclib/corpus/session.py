"""What every trainer opens and closes: the device, the features with the steps that they still need, and the model."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from aclib.backend import select_backend
from aclib.backend.base import Backend
from aclib.backend.cpu import CpuBackend
from aclib.core.errors import AclibError, TrainingError, concerning
from aclib.corpus.labels import read_keys, read_labels
from aclib.corpus.selection import Selection
from aclib.features.pooling import PoolStats
from aclib.features.splice import SparseSplice, SpliceDct
from aclib.io.archive import Archive
from aclib.io.checkpoint import Checkpoint
from aclib.io.model import Model, check_model_output, write_model
from aclib.io.records import Header, StepRecord
from aclib.io.tables import is_archive_path, random_access
from aclib.parallel.dispatch import open_jobs
from aclib.parallel.jobs import Jobs
from aclib.steps.chain import Chain
from aclib.steps.matching import missing_steps
from aclib.steps.provenance import ANY_CLASS
from aclib.steps.registry import build_steps
from aclib.steps.step import Step


@dataclass(frozen=True)
class SessionOptions:
    """Each field is the trainers' option of that name."""

    context: int | None = None
    dct: int | None = None
    offsets: tuple[int, ...] | None = None
    pool: int | None = None
    texture: bool = False
    trust_features: bool = False
    allow_commands: bool = False
    memory_budget: int | None = None
    checkpoint_seconds: float = 60
    device: str = "auto"
    precision: str = "fp32"
    nj: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.texture and not self.pool:
            raise AclibError("--texture needs --pool")
        if self.dct and not self.context:
            raise AclibError("--dct needs --context")

    def splicing_steps(self, header: Header) -> list[Step]:
        steps: list[Step] = []
        if self.context:
            steps.append(SpliceDct.create(header.width, self.context, self.dct or 0))
        if self.offsets:
            steps.append(SparseSplice.create(Chain(steps).header(header).width, self.offsets))
        if self.pool:
            steps.append(PoolStats.create(Chain(steps).header(header).width, self.pool, self.texture))
        return steps


@dataclass(frozen=True)
class Resources:
    """For work that may run on a cluster."""

    backend_for: Callable[[int], Backend]  # given the number of threads
    jobs: Jobs
    budget: int  # bytes for frames


@dataclass(frozen=True)
class Session:
    backend: Backend
    archive: Archive
    pending: Chain  # steps that run on the frames as they are read
    earlier: tuple[StepRecord, ...]  # the steps that the model will hold before its own
    checkpoint: Checkpoint
    model_path: str
    resources: Resources
    open_more: Callable[[str], Archive]  # further features, which stay open for as long as the session

    def select(self, labels_path: str, classes: tuple[str, ...] | None = None) -> Selection:
        """Return the keys of a label file or data directory, each with its one class."""
        return self._selected(labels_path, read_labels(labels_path), classes)

    def select_stretches(self, labels_path: str, classes: tuple[str, ...] | None, negatives: str | None) -> Selection:
        """Return the examined stretches of the labels, and of further features that hold none of the classes."""
        from aclib.corpus.stretch_archive import select_stretches

        others = self.open_more(negatives) if negatives else None
        if others and _front_end_options(others) != _front_end_options(self.archive):
            advice = f"make them with extract-feats --like {self.archive.path}"
            raise AclibError(f"{negatives}: these features were made in another way than the training data's; {advice}")
        return select_stretches(self.archive, self.pending, labels_path, classes, others)

    def select_keys(self, labels_path: str | None) -> Selection:
        """Return the keys for training without labels: those listed, or all."""
        if labels_path is None:
            return self._selected(self.archive.path, dict.fromkeys(self.archive.keys, ANY_CLASS), None)
        try:
            labels = read_labels(labels_path)  # the leak guard is more exact if it knows the classes
        except AclibError:
            labels = dict.fromkeys(read_keys(labels_path), ANY_CLASS)
        return self._selected(labels_path, labels, None)

    def finish(self, record: StepRecord) -> None:
        write_model(self.model_path, [*self.earlier, record])
        self.checkpoint.remove()

    def _selected(self, name: str, labels: dict[str, str], classes: tuple[str, ...] | None) -> Selection:
        with concerning(name):
            selection = Selection.of(self.archive, self.pending, labels, classes)
        return replace(selection, threads=self.resources.jobs.threads)


def _front_end_options(archive: Archive) -> list[tuple[str, dict]]:
    return [(step.kind, step.options) for step in archive.header.steps]


@contextmanager
def open_session(
    feats: str,
    model_path: str,
    options: SessionOptions,
    start: Model | None = None,
    input_steps: Callable[[Header], list[Step]] = lambda _: [],
) -> Iterator[Session]:
    """With `start`, the features go through that model's earlier steps, and otherwise through `input_steps`."""
    check_model_output(model_path)
    if options.scheduler and not is_archive_path(feats):
        raise AclibError(f"{feats}: on a cluster, FEATS must be an HDF5 archive that the workers can read")
    backend_for = partial(select_backend, options.device, options.precision)
    backend = CpuBackend(options.nj) if options.scheduler else backend_for(options.nj)
    checkpoint = Checkpoint(model_path, options.checkpoint_seconds, budget_is_given=options.memory_budget is not None)
    budget = options.memory_budget or backend.memory_budget
    with ExitStack() as stack:

        def open_features(specifier: str) -> Archive:
            return stack.enter_context(random_access(specifier, options.allow_commands))

        archive = open_features(feats)
        jobs = stack.enter_context(open_jobs(options.nj, options.scheduler))
        steps = options.splicing_steps(archive.header)
        header = Chain(steps).header(archive.header)
        if start:
            _, missing = missing_steps(header, archive.path, start, options.trust_features)
            with concerning(start.path):
                steps += build_steps(missing[:-1], backend)
            earlier = start.steps[:-1]
        else:
            with concerning(archive.path):
                steps += input_steps(header)
            earlier = Chain(steps).header(archive.header).steps
        resources = Resources(backend_for if options.scheduler else lambda _: backend, jobs, budget)
        try:
            yield Session(backend, archive, Chain(steps), earlier, checkpoint, model_path, resources, open_features)
        except TrainingError:
            checkpoint.remove()
            raise
