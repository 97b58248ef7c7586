"""A model from table to table, here or on a cluster."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from aclib.backend import inference_backend
from aclib.backend.base import Backend
from aclib.core.errors import concerning
from aclib.core.progress import tracked
from aclib.corpus.labels import read_keys
from aclib.io.model import Model
from aclib.io.records import StepRecord, Utterance
from aclib.io.tables import read_table, write_table
from aclib.parallel.dispatch import open_jobs
from aclib.parallel.jobs import ordered_map, per_thread
from aclib.steps.chain import Chain
from aclib.steps.matching import missing_steps
from aclib.steps.registry import build_steps

FRAMES_PER_TASK, VALUES_PER_TASK = 20_000, 1 << 22
SHORT_FRAMES = 2000  # such an utterance gets one thread; a longer one gets them all
TINY_MODEL_VALUES = 20_000


@dataclass(frozen=True)
class ForwardOptions:
    keys: str | None = None  # a label file or data directory
    allow_commands: bool = False
    trust_features: bool = False
    scheduler: str | None = None
    device: str = "auto"
    nj: int | None = None
    precision: str = "auto"


def forward(model: Model, source: str, target: str, options: ForwardOptions) -> None:
    """Apply the steps of the model that the input has not been through."""
    table = read_table(source, options.allow_commands)
    if options.keys:
        table = table.only(dict.fromkeys(read_keys(options.keys)))
    header, records = missing_steps(table.header, table.name, model, options.trust_features)
    for record in records[:-1]:
        header = header.after(record)
    with open_jobs(options.nj, options.scheduler) as jobs:
        run = jobs.prepare(Forward(model.path, records, options.device, options.precision), share_of_task)
        utterances = run(tracked(table.utterances, table.name, table.count, "utterances"))
        with concerning(model.path):
            header = header.after(model.last, model.last.class_columns)
        write_table(target, header, utterances)


@dataclass(frozen=True)
class Forward:
    """A model's steps as work for `Jobs`."""

    name: str  # of the model, for errors
    records: Sequence[StepRecord]
    device: str
    precision: str

    def __call__(self, threads: int) -> Callable[[Iterable[Utterance]], Iterable[Utterance]]:
        # By the model and not by the table, so that no bit of a clip's result depends on the others.
        is_tiny = sum(values.size for record in self.records for values in record.arrays.values()) < TINY_MODEL_VALUES
        backend = inference_backend(self.device, threads, self.precision, brief=is_tiny)
        chain = self._chain(backend)
        if backend.alone() is None:
            return partial(map, chain.apply)
        own_chain = per_thread(lambda: self._chain(backend.alone() or backend))

        def if_short(utterance: Utterance) -> tuple[Utterance, bool]:
            is_short = len(utterance.padded) <= SHORT_FRAMES
            return own_chain().apply(utterance) if is_short else utterance, is_short

        return lambda utterances: (
            utterance if done else chain.apply(utterance)
            for utterance, done in ordered_map(if_short, utterances, threads)
        )

    def _chain(self, backend: Backend) -> Chain:
        with concerning(self.name):
            return Chain(build_steps(self.records, backend))


def share_of_task(utterance: Utterance) -> float:
    frames, width = utterance.padded.shape
    return max(frames / FRAMES_PER_TASK, frames * width / VALUES_PER_TASK)
