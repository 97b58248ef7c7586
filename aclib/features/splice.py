"""Frames with their neighbours: a dense window, optionally through a DCT, or a few chosen offsets."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.io.records import StepRecord
from aclib.steps.step import Context, Step, repeat_edges


def dct_bases(length: int, count: int) -> np.ndarray:
    """The first orthonormal DCT-II bases, as columns."""
    bases = np.sqrt(2 / length) * np.cos(np.pi / length * np.outer(np.arange(length) + 0.5, np.arange(count)))
    bases[:, 0] /= np.sqrt(2)
    return bases


class SpliceDct(Step):
    """Gives whole frames in time order without a DCT; with one, each input value's coefficients together."""

    context: Context

    def __init__(self, record: StepRecord) -> None:
        super().__init__(record)
        self._length, count = int(record.options["context"]), int(record.options["dct"])
        limits.check("the context in frames", self._length, limits.CONTEXT_FRAMES)
        if self._length % 2 == 0:
            raise AclibError(f"the context must be an odd number of frames, not {self._length}")
        if not 0 <= count <= self._length:
            raise AclibError(f"{self._length} frames have no {count} DCT bases; give a smaller --dct, or 0 for none")
        if record.options["hamming"] and not count:
            raise AclibError("the Hamming window belongs to the DCT, which --dct 0 turns off")
        limits.check("the number of values per frame", record.output_width, limits.WIDTH)
        self.context = (self._length // 2, self._length // 2)
        window = np.hamming(self._length) if record.options["hamming"] else np.ones(self._length)
        self.bases = (dct_bases(self._length, count) * window[:, None]).astype(np.float32) if count else None

    @classmethod
    def create(cls, width: int, context: int, dct: int, hamming: bool = False) -> "SpliceDct":
        options = {"context": context, "dct": dct, "hamming": hamming}
        return cls(StepRecord("splice-dct", width, width * (dct or context), options))

    def apply(self, frames: Matrix) -> Matrix:
        windows = sliding_window_view(repeat_edges(frames, self.context), self._length, axis=0)
        if self.bases is None:
            return np.array(windows.transpose(0, 2, 1), order="C").reshape(len(frames), -1)
        # One small product per frame, so that a frame's values never depend on the block it is in.
        return (windows @ self.bases).reshape(len(frames), -1)


class SparseSplice(Step):
    def __init__(self, record: StepRecord) -> None:
        super().__init__(record)
        offsets = [int(offset) for offset in record.options["offsets"]]
        limits.check("the largest offset", max(map(abs, offsets)), limits.CONTEXT_FRAMES)
        limits.check("the number of values per frame", record.output_width, limits.WIDTH)
        self.offsets = np.array(offsets)
        self.context = (max(0, -min(offsets)), max(0, *offsets))

    @classmethod
    def create(cls, width: int, offsets: Sequence[int]) -> "SparseSplice":
        return cls(StepRecord("sparse-splice", width, width * len(offsets), {"offsets": list(offsets)}))

    def apply(self, frames: Matrix) -> Matrix:
        rows = np.clip(np.arange(len(frames))[:, None] + self.offsets, 0, len(frames) - 1)
        return frames.take(rows, axis=0).reshape(len(frames), -1)
