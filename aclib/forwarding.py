"""A model's steps as work for `Jobs`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from aclib.backend import select_backend
from aclib.chain import Chain
from aclib.errors import concerning
from aclib.io.records import StepRecord, Utterance
from aclib.pipeline import build_steps

FRAMES_PER_TASK, VALUES_PER_TASK = 20_000, 1 << 22


@dataclass(frozen=True)
class Forward:
    name: str  # of the model, for errors
    records: Sequence[StepRecord]
    device: str
    precision: str

    def __call__(self, threads: int) -> Callable[[Iterable[Utterance]], Iterable[Utterance]]:
        backend = select_backend(self.device, self.precision, threads)
        with concerning(self.name):
            return partial(map, Chain(build_steps(self.records, backend)).apply)


def share_of_task(utterance: Utterance) -> float:
    frames, width = utterance.padded.shape
    return max(frames / FRAMES_PER_TASK, frames * width / VALUES_PER_TASK)
