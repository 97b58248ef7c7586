"""Checking a device's results against float64 oracles and their numerical gradients."""

import numpy as np

from aclib.backend.base import Clock
from tests.support.networks import relative_error


def rounded(backend, values):
    """The values as the working precision holds them, in float64."""
    return backend.download(backend.upload(values, fp32=False)).astype(float)


def parameter_of(backend, values, in_products=False):
    parameter = backend.parameter(*values.shape, in_products=in_products)
    backend.assign(parameter, values)
    return parameter


def plain_clock(backend):
    """A clock at its first step, for operations that need neither rates nor seeds."""
    return Clock(backend.integers(np.zeros(1, np.int32)), None, None, None)


def numerical_gradient(loss, values, step=1e-6):
    """Central differences of `loss()`, which reads the float64 array `values`."""
    gradient = np.zeros(values.shape)
    for place in np.ndindex(values.shape):
        kept = values[place]
        values[place] = kept + step
        above = loss()
        values[place] = kept - step
        gradient[place] = (above - loss()) / (2 * step)
        values[place] = kept
    return gradient


def assert_close(backend, array, expected, fp32=2e-5, bf16=5e-3):
    error = relative_error(backend.download(array), expected)
    assert error < (bf16 if backend.bytes_per_value == 2 else fp32), f"a relative error of {error:.2g}"


def assert_zero_padding(matrix):
    """Products read the padding of a GPU's rows, so kernels must leave it zero. Only the emulator shows it."""
    if isinstance(matrix, np.ndarray):
        assert np.count_nonzero(matrix.base) == np.count_nonzero(matrix)
