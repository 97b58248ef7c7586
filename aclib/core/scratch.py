"""Host arrays for kernels: aligned, and reused."""

import math
import os
import threading
import weakref

import numpy as np

from aclib.core.arrays import Matrix

CACHE_LINE_BYTES = 64
LARGE_BYTES = 1 << 24


_live: weakref.WeakValueDictionary[int, Matrix] = weakref.WeakValueDictionary()


def aligned_zeros(shape: tuple[int, ...]) -> Matrix:
    """Starting on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    # The system promises pages that it does not have, and later kills the process without a word.
    if 4 * size > LARGE_BYTES and 4 * size + sum(array.nbytes for array in list(_live.values())) > physical_bytes():
        raise MemoryError
    room = np.zeros(size + CACHE_LINE_BYTES // 4, np.float32)
    if room.nbytes > LARGE_BYTES:
        _live[id(room)] = room
    return room[-room.ctypes.data % CACHE_LINE_BYTES // 4 :][:size].reshape(shape)


def physical_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Scratch(threading.local):
    """Each thread's own work space, by name."""

    def get(self, name: str, *shape: int) -> Matrix:
        size = math.prod(shape)
        if len(vars(self).get(name, ())) < size:
            vars(self)[name] = aligned_zeros((size,))
        return vars(self)[name][:size].reshape(shape)
