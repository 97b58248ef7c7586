"""The open and write of stages that train a model. Stages import this lazily."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from aclib.backend import select_backend
from aclib.backend.base import Backend
from aclib.backend.cpu import CpuBackend
from aclib.core.errors import AclibError, TrainingError, concerning
from aclib.corpus.labels import read_labels
from aclib.corpus.selection import Selection
from aclib.features.pooling import PoolStats
from aclib.features.splice import SparseSplice, SpliceDct
from aclib.gmm.frames import Resources
from aclib.io.archive import Archive
from aclib.io.checkpoint import Checkpoint
from aclib.io.model import Model, check_model_output, write_model
from aclib.io.records import StepRecord
from aclib.io.tables import is_archive_path, random_access
from aclib.parallel.dispatch import open_jobs
from aclib.steps.chain import Chain
from aclib.steps.pipeline import build_steps, missing_steps
from aclib.steps.step import Step


@dataclass(frozen=True)
class Session:
    backend: Backend
    archive: Archive
    pending: Chain
    earlier: tuple[StepRecord, ...]  # the steps that the model will hold before its own
    budget: int
    checkpoint: Checkpoint
    model_path: str
    resources: Resources  # for work that may run on a cluster

    def select(self, labels_path: str | None, classes: tuple[str, ...] | None = None) -> Selection:
        if labels_path is None:
            selection = Selection.of(self.archive, self.pending, None)
        else:
            labels = read_labels(labels_path)
            with concerning(labels_path):
                selection = Selection.of(self.archive, self.pending, labels, classes)
        return replace(selection, threads=self.resources.jobs.threads)

    def finish(self, record: StepRecord) -> None:
        write_model(self.model_path, [*self.earlier, record])
        self.checkpoint.remove()


@contextmanager
def open_session(
    feats: str, model_path: str, options: dict[str, Any], start: Model | None = None, trust_features: bool = False
) -> Iterator[Session]:
    """Take the shared training options out of `options`. With `start`, features go through its earlier steps."""
    check_model_output(model_path)
    splicing = ("context", "dct", "offsets", "pool", "texture")
    context, dct, offsets, pool, texture = (options.pop(name, None) for name in splicing)
    if texture and not pool:
        raise AclibError("--texture needs --pool")
    if dct and not context:
        raise AclibError("--dct needs --context")
    backend_for = partial(select_backend, options.pop("device"), options.pop("precision", "fp32"))
    threads, scheduler = options.pop("nj"), options.pop("scheduler", None)
    if scheduler and not is_archive_path(feats):
        raise AclibError(f"{feats}: on a cluster, FEATS must be an HDF5 archive that the workers can read")
    backend = CpuBackend(threads) if scheduler else backend_for(threads)
    budget = options.pop("memory_budget") or backend.memory_budget
    checkpoint = Checkpoint(model_path, options.pop("checkpoint_seconds", 0))
    with random_access(feats, options.pop("allow_commands")) as archive, open_jobs(threads, scheduler) as jobs:
        steps: list[Step] = []
        if context:
            steps.append(SpliceDct.create(archive.header.width, context, dct or 0))
        if offsets:
            steps.append(SparseSplice.create(Chain(steps).header(archive.header).width, offsets))
        if pool:
            steps.append(PoolStats.create(Chain(steps).header(archive.header).width, pool, texture))
        earlier = (header := Chain(steps).header(archive.header)).steps
        if start:
            steps += build_steps(missing_steps(header, archive.path, start, trust_features)[1][:-1], backend)
            earlier = start.steps[:-1]
        resources = Resources(backend_for if scheduler else lambda _: backend, jobs, budget)
        try:
            yield Session(backend, archive, Chain(steps), earlier, budget, checkpoint, model_path, resources)
        except TrainingError:
            checkpoint.remove()
            raise
