"""The step: something that transforms an utterance and can be saved."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from aclib.core.arrays import Matrix
from aclib.io.records import StepRecord

Context = tuple[int, int]


class Step(ABC):
    """A frame step gives one row per frame from a known context; an utterance step (`context` None) needs it all."""

    context: Context | None = (0, 0)
    pools = False  # whether it gives one row for the whole utterance
    on_device = False  # whether it computes through a backend

    def __init__(self, record: StepRecord) -> None:
        self.record = record

    @abstractmethod
    def apply(self, frames: Matrix) -> Matrix:
        """Transform consecutive frames; beyond either end, the edge frame repeats."""

    def summarize(self, clips: Sequence[Matrix]) -> Matrix:
        """The mean output of each short clip; a step may take them as one batch."""
        return np.array([self.apply(clip).mean(axis=0) for clip in clips])

    def frame_weights(self, frames: Matrix) -> Matrix:
        """Return how much each input frame counts in the verdict on a whole clip: `(frames,)`."""
        return np.ones(len(frames), np.float32)

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        """Names for the output values, or none."""
        return ()


def repeat_edges(frames: Matrix, context: Context) -> Matrix:
    return np.concatenate([frames[:1].repeat(context[0], axis=0), frames, frames[-1:].repeat(context[1], axis=0)])


def digest(arrays: Mapping[str, Matrix]) -> str:
    """An option that tells one trained step from every other."""
    hashed = hashlib.sha256()
    for name in sorted(arrays):
        hashed.update(name.encode())
        hashed.update(np.ascontiguousarray(arrays[name]).data)
    return hashed.hexdigest()[:16]
