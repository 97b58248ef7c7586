"""A block in plain NumPy, for a process that sees a few clips: it is done before Numba would have loaded."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aclib.backend.arrays import Array, Images
from aclib.backend.ops.conv import NORM_EPSILON, BlockOps, BlockWeights, Pooling

MOST_VALUES = 1 << 24  # of the patches or the unpooled output
VALUES_AT_ONCE = 1 << 18


class NumpyBlock(BlockOps):
    def __init__(self, weights: BlockWeights, pooling: Pooling, tuned: Callable[[], BlockOps]) -> None:
        super().__init__(weights, pooling)
        self._tuned = cache(tuned)

    def forward(self, x: Images, training: bool, y: Images) -> None:
        if training or x.size // self.inputs * max(9 * self.inputs, self.outputs) > MOST_VALUES:
            self._tuned().forward(x, training, y)
            return
        block = self.weights
        columns = y.shape[2]
        down, across = self.pooling
        scale = block.gain.value / np.sqrt(block.running_variance + NORM_EPSILON)
        bordered = np.zeros((len(x), x.shape[1] + 2, x.shape[2] + 2, self.inputs), np.float32)
        np.add(x * scale, block.shift.value - block.running_mean * scale, out=bordered[:, 1:-1, 1:-1])
        patches = np.moveaxis(sliding_window_view(bordered, (3, 3), axis=(1, 2)), 3, 5)[:, :, : columns * across]
        rows = max(1, VALUES_AT_ONCE // (len(x) * columns * down * across * max(9 * self.inputs, self.outputs)))
        for first in range(0, y.shape[1], rows):
            out = y[:, first : first + rows]
            part = patches[:, first * down :][:, : out.shape[1] * down]
            # The places of a pooling window come first, so that each is one run of memory.
            windows = part.reshape(len(x), -1, down, columns, across, 3, 3, self.inputs)
            places = windows.transpose(2, 4, 0, 1, 3, 5, 6, 7)
            z = places.reshape(-1, 9 * self.inputs) @ block.weights.value.reshape(self.outputs, -1).T
            z = z.reshape(-1, *out.shape)
            # A PReLU is largest at one end of its inputs' range.
            np.maximum(self._activate(z.max(axis=0)), self._activate(z.min(axis=0)), out=out)

    def _activate(self, z: Array) -> Array:
        z += self.weights.bias.value
        z += np.minimum(z, 0) * (self.weights.slopes.value - 1)
        return z

    def backward(self, x: Images, y: Images, delta: Images, input_delta: Images | None) -> None:
        self._tuned().backward(x, y, delta, input_delta)
