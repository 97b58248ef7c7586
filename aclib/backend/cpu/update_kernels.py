"""Numba kernels of the optimisers. Each works on the values, or rows, from `first` to `last`."""

import numpy as np

from aclib.backend.arrays import Array
from aclib.backend.cpu.jit import kernel
from aclib.backend.ops.updates import ADAM_BETAS, ADAM_EPSILON

BETA1, BETA2, EPSILON = np.float32(ADAM_BETAS[0]), np.float32(ADAM_BETAS[1]), np.float32(ADAM_EPSILON)
ZERO, ONE = np.float32(0), np.float32(1)
TINY = np.float32(1e-30)  # a dead unit's averages would decay into denormals, which are slow


@kernel
def sgd(value: Array, gradient: Array, decay: Array, rate: Array, first: int, last: int) -> None:
    value, gradient = value[first:last], gradient[first:last]
    for i in range(len(value)):
        value[i] -= rate * (gradient[i] + decay * value[i])


@kernel
def momentum_sgd(
    value: Array, gradient: Array, velocity: Array, momentum: Array, decay: Array, rate: Array, first: int, last: int
) -> None:
    value, gradient, velocity = value[first:last], gradient[first:last], velocity[first:last]
    for i in range(len(value)):
        step = momentum * velocity[i] + gradient[i] + decay * value[i]
        velocity[i] = ZERO if abs(step) < TINY else step
        value[i] -= rate * step


@kernel
def centred_sgd(
    weights: Array, gradient: Array, bias: Array, bias_gradient: Array, means: Array, decay: Array, rate: Array,
    first: int, last: int,
) -> None:  # fmt: skip
    for row in range(first, last):
        line, slopes, own, shift = weights[row], gradient[row], bias_gradient[row], ZERO
        for i in range(len(line)):
            centred = slopes[i] - own * means[i]
            shift += centred * means[i]
            line[i] -= rate * (centred + decay * line[i])
        bias[row] -= rate * (own - shift)


@kernel
def adam(
    value: Array, gradient: Array, mean: Array, square: Array, shrink: Array, rate: Array, first: int, last: int
) -> None:
    value, gradient, mean, square = value[first:last], gradient[first:last], mean[first:last], square[first:last]
    for i in range(len(value)):
        new_mean = BETA1 * mean[i] + (ONE - BETA1) * gradient[i]
        new_square = BETA2 * square[i] + (ONE - BETA2) * gradient[i] * gradient[i]
        mean[i] = ZERO if abs(new_mean) < TINY else new_mean
        square[i] = ZERO if new_square < TINY else new_square
        value[i] = shrink * value[i] - rate * new_mean / (np.sqrt(new_square) + EPSILON)
