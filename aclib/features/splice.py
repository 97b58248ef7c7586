"""Frames with their neighbours: a dense window, optionally through a DCT, or a few chosen offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.steps.onnx_graph import Graph, Value
from aclib.steps.step import Step
from aclib.steps.streaming import Context


def dct_bases(length: int, count: int) -> np.ndarray:
    """Return the first orthonormal DCT-II bases as columns: `(length, count)`."""
    bases = np.sqrt(2 / length) * np.cos(np.pi / length * np.outer(np.arange(length) + 0.5, np.arange(count)))
    bases[:, 0] /= np.sqrt(2)
    return bases


@dataclass(frozen=True)
class SpliceOptions:
    context: int  # frames in the window
    dct: int  # bases; 0 for no DCT
    hamming: bool = False

    def __post_init__(self) -> None:
        limits.check("the context in frames", self.context, limits.CONTEXT_FRAMES)
        if self.context % 2 == 0:
            raise AclibError(f"the context must be an odd number of frames, not {self.context}")
        if not 0 <= self.dct <= self.context:
            raise AclibError(f"{self.context} frames have no {self.dct} DCT bases; give a smaller --dct, or 0 for none")
        if self.hamming and not self.dct:
            raise AclibError("the Hamming window belongs to the DCT, which --dct 0 turns off")


class SpliceDct(Step[SpliceOptions]):
    """Gives whole frames in time order without a DCT; with one, each input value's coefficients together."""

    kind = "splice-dct"
    options_type = SpliceOptions

    @classmethod
    def create(cls, width: int, context: int, dct: int, hamming: bool = False) -> "SpliceDct":
        return cls.of(width, SpliceOptions(context, dct, hamming))

    @property
    def context(self) -> Context:
        return self.options.context // 2, self.options.context // 2

    @property
    def output_width(self) -> int:
        return self.input_width * (self.options.dct or self.options.context)

    @cached_property
    def _bases(self) -> Matrix:
        taper = np.hamming(self.span) if self.options.hamming else np.ones(self.span)
        return (dct_bases(self.span, self.options.dct) * taper[:, None]).astype(np.float32)

    def transform(self, window: Matrix) -> Matrix:
        spliced = sliding_window_view(window, self.span, axis=0)  # frames x values x context
        if not self.options.dct:
            return np.array(spliced.transpose(0, 2, 1), order="C").reshape(len(spliced), -1)
        # One small product per frame, so that a frame's values never depend on the block it is in.
        return (spliced @ self._bases).reshape(len(spliced), -1)

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        spliced = graph.neighbours(x, np.arange(-self.context[0], self.context[1] + 1))
        if self.options.dct:
            spliced = graph("MatMul", graph("Transpose", spliced, perm=[0, 2, 1]), self._bases)
        return graph("Flatten", spliced)


@dataclass(frozen=True)
class SparseSpliceOptions:
    offsets: tuple[int, ...]

    def __post_init__(self) -> None:
        limits.check_size("the number of offsets", len(self.offsets), limits.WIDTH)
        limits.check("the largest offset", max(map(abs, self.offsets)), limits.CONTEXT_FRAMES)


class SparseSplice(Step[SparseSpliceOptions]):
    kind = "sparse-splice"
    options_type = SparseSpliceOptions

    @classmethod
    def create(cls, width: int, offsets: Sequence[int]) -> "SparseSplice":
        return cls.of(width, SparseSpliceOptions(tuple(offsets)))

    @property
    def context(self) -> Context:
        return max(0, -min(self.options.offsets)), max(0, *self.options.offsets)

    @property
    def output_width(self) -> int:
        return self.input_width * len(self.options.offsets)

    def transform(self, window: Matrix) -> Matrix:
        before, after = self.context
        centres = np.arange(before, len(window) - after)
        return window.take(np.add.outer(self.options.offsets, centres).T, axis=0).reshape(len(centres), -1)

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        return graph("Flatten", graph.neighbours(x, np.array(self.options.offsets)))
