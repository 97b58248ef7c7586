"""Host arrays for kernels."""

import math
import threading

import numpy as np

from aclib.io.records import Matrix

CACHE_LINE_BYTES = 64


def aligned_zeros(shape: tuple[int, ...]) -> Matrix:
    """Starting on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + CACHE_LINE_BYTES // 4, np.float32)
    return room[-room.ctypes.data % CACHE_LINE_BYTES // 4 :][:size].reshape(shape)


class Scratch(threading.local):
    """Each thread's own work space, by name."""

    def get(self, name: str, *shape: int) -> Matrix:
        size = math.prod(shape)
        if len(vars(self).get(name, ())) < size:
            vars(self)[name] = aligned_zeros((size,))
        return vars(self)[name][:size].reshape(shape)
