"""Numba kernels of dense layers and RBMs. Each works on the columns from `first` to `last`."""

import numpy as np

from aclib.backend.arrays import Array
from aclib.backend.cpu.jit import kernel
from aclib.backend.ops.dense import Activation

SIGMOID, RELU = int(Activation.SIGMOID), int(Activation.RELU)
ZERO, ONE = np.float32(0), np.float32(1)


@kernel
def _mix(bits: Array) -> Array:
    """MurmurHash3's finaliser, as in the CUDA kernels."""
    bits = np.uint32(bits)
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(bits ^ (bits >> np.uint32(16)))


@kernel
def _uniform(row_seed: Array, column: int) -> Array:
    bits = _mix(row_seed + np.uint32(column) * np.uint32(0x9E3779B9))
    return np.float32(np.int32(bits >> np.uint32(8))) * np.float32(2.0**-24)


@kernel
def dropout(values: Array, keep: Array, seed: int, layer_seed: int, first: int, last: int) -> None:
    scale = ONE / keep
    for row in range(len(values)):
        line, row_seed = values[row, first:last], _mix(np.int64(_mix(seed + layer_seed)) + row)
        for column in range(len(line)):
            line[column] *= scale if _uniform(row_seed, first + column) < keep else ZERO


@kernel
def sample(probabilities: Array, seed: int, out: Array, first: int, last: int) -> None:
    for row in range(len(out)):
        chances, line = probabilities[row, first:last], out[row, first:last]
        row_seed = _mix(np.int64(_mix(seed)) + row)
        for column in range(len(line)):
            line[column] = ONE if _uniform(row_seed, first + column) < chances[column] else ZERO


@kernel
def activation_gradient(
    delta: Array, y: Array, activation: int, keep: Array, sums: Array, first: int, last: int
) -> None:
    totals, scale = np.zeros(last - first, np.float32), ONE / keep
    for row in range(len(delta)):
        line, outputs = delta[row, first:last], y[row, first:last]
        for column in range(len(line)):
            value, output = line[column], outputs[column]
            if activation == SIGMOID:
                value *= output * (ONE - output * keep)
            elif activation == RELU:
                value *= scale if output > 0 else ZERO
            line[column] = value
            totals[column] += value
    for column in range(last - first):
        sums[first + column] = totals[column]


@kernel
def column_differences(a: Array, b: Array, sums: Array, squares: Array, first: int, last: int) -> None:
    totals, square_totals = np.zeros(last - first, np.float32), np.zeros(last - first, np.float32)
    for row in range(len(a)):
        left, right = a[row, first:last], b[row, first:last]
        for column in range(len(left)):
            difference = left[column] - right[column]
            totals[column] += difference
            square_totals[column] += difference * difference
    for column in range(last - first):
        sums[first + column] = totals[column]
        squares[first + column] += square_totals[column]
