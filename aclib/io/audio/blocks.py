"""What every decoder gives."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aclib.core.arrays import Matrix


class Block(NamedTuple):
    samples: Matrix  # samples x channels, until mixed down
    rate: int


def as_floats(values: np.ndarray) -> Matrix:
    """Integers at their full scale become floats within 1."""
    if values.dtype.kind == "f":
        return values.astype(np.float32)
    full_scale = 2.0 ** (8 * values.itemsize - 1)
    return values.astype(np.float32) / np.float32(full_scale) - np.float32(values.dtype.kind == "u")


def silence(samples: int, rate: int, channels: int = 1) -> Iterator[Block]:
    """Yield so many zeros, a second at a time."""
    for remaining in range(samples, 0, -rate):
        yield Block(np.zeros((min(remaining, rate), channels), np.float32), rate)
