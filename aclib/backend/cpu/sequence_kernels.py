"""Numba kernels for training on sequences. Their matrices fit in a core's cache, so one thread does each."""

import numpy as np

from aclib.backend.arrays import Rows, Vector
from aclib.backend.cpu.jit import kernel

ZERO = np.float32(0)


@kernel
def splice_times_gradient(delta: Rows, times: int, dilation: int, out: Rows) -> None:
    columns = out.shape[1]
    for row in range(len(out)):
        line, own = out[row], delta[row, columns:]
        for column in range(columns):
            line[column] = own[column]
        if row % times + dilation < times:
            as_earlier = delta[row + dilation]
            for column in range(columns):
                line[column] += as_earlier[column]
        if row % times >= dilation:
            as_later = delta[row - dilation, 2 * columns :]
            for column in range(columns):
                line[column] += as_later[column]


@kernel
def column_moments(x: Rows) -> np.ndarray:
    """Return the column sums of `x` and of its square, in float64: `(2, columns)`."""
    sums = np.zeros((2, x.shape[1]))
    totals, squares = sums[0], sums[1]
    for row in range(len(x)):
        for column in range(x.shape[1]):
            value = np.float64(x[row, column])
            totals[column] += value
            squares[column] += value * value
    return sums


@kernel
def scale_and_rectify(x: Rows, scale: Vector, shift: Vector, y: Rows) -> None:
    for row in range(len(x)):
        for column in range(x.shape[1]):
            value = x[row, column] * scale[column] + shift[column]
            y[row, column] = ZERO if value < 0 else value


@kernel
def rectified_sums(x: Rows, y: Rows, delta: Rows) -> np.ndarray:
    """Return the column sums of `delta` and of `delta * x` where `y` is positive, in float64: `(2, columns)`."""
    sums = np.zeros((2, x.shape[1]))
    totals, with_input = sums[0], sums[1]
    for row in range(len(x)):
        for column in range(x.shape[1]):
            value = delta[row, column]
            passed = np.float64(value if y[row, column] > 0 else ZERO)
            totals[column] += passed
            with_input[column] += passed * x[row, column]
    return sums


@kernel
def combine_rectified(x: Rows, y: Rows, factors: Rows, delta: Rows) -> None:
    """Take `delta` back through the ReLU, and then make it `factors[0] * delta + factors[1] * x + factors[2]`."""
    of_delta, of_input, constant = factors[0], factors[1], factors[2]
    for row in range(len(x)):
        for column in range(x.shape[1]):
            value = delta[row, column]
            passed = value if y[row, column] > 0 else ZERO
            delta[row, column] = of_delta[column] * passed + of_input[column] * x[row, column] + constant[column]
