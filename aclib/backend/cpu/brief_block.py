"""A block in plain NumPy, for a process that sees a few clips: it is done before Numba would have loaded."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aclib.backend.base import Array
from aclib.backend.ops.conv import NORM_EPSILON, BlockOps, BlockWeights

MOST_VALUES = 1 << 24  # of the patches or the unpooled output


class BriefBlock(BlockOps):
    def __init__(self, weights: BlockWeights, pool: int, tuned: Callable[[], BlockOps]) -> None:
        super().__init__(weights, pool)
        self._tuned = cache(tuned)

    def forward(self, x: Array, training: bool, y: Array) -> None:
        if training or x.size // self.inputs * max(9 * self.inputs, self.outputs) > MOST_VALUES:
            self._tuned().forward(x, training, y)
            return
        w, pool, (batch, rows, columns, _) = self.w, self.pool, y.shape
        scale = w.gain.value / np.sqrt(w.running_variance + NORM_EPSILON)
        bordered = np.pad((x - w.running_mean) * scale + w.shift.value, ((0, 0), (1, 1), (1, 1), (0, 0)))
        patches = sliding_window_view(bordered, (3, 3), axis=(1, 2))[:, : rows * pool, : columns * pool]
        z = np.moveaxis(patches, 3, 5).reshape(-1, 9 * self.inputs) @ w.weights.value.reshape(self.outputs, -1).T
        z += w.bias.value
        z += np.minimum(z, 0) * (w.slopes.value - 1)
        z.reshape(batch, rows, pool, columns, pool, -1).max(axis=(2, 4), out=y)

    def backward(self, x: Array, y: Array, delta: Array, input_delta: Array | None) -> None:
        self._tuned().backward(x, y, delta, input_delta)
