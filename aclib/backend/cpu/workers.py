"""One pool of threads for products and kernels alike.

BLAS's and Numba's own pools would each spin while the other works. Here every thread runs a one-thread product
on its slice and then the kernel that follows it, while the slice is still in its cache.
"""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

LEAST_WORK_PER_THREAD = 5_000_000  # in multiply-adds: about what waking a thread costs
ELEMENT_WORK = 30  # multiply-adds that take as long as streaming one value


def one_blas_thread() -> AbstractContextManager[object]:
    """For all our products, however small: BLAS's threads would spin for long after one, and take a core."""
    is_one = all(library.num_threads == 1 for library in _blas().lib_controllers)
    return nullcontext() if is_one else _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class Workers:
    """The calling thread, and `count - 1` others that start when they are first needed."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pools: dict[int, ThreadPoolExecutor] = {}

    def split(self, job: Callable[[int, int], Result], size: int, work: float, align: int = 16) -> list[Result]:
        """Call `job(first, last)` on ranges that cover `size`, as many at once as `work` repays."""
        units = -(-size // align)
        pieces = min(self.count, units, int(work // LEAST_WORK_PER_THREAD))
        with one_blas_thread():
            if pieces <= 1:
                return [_quietly(job, 0, size)]
            bounds = [min(size, units * piece // pieces * align) for piece in range(pieces + 1)]
            own, *others = itertools.pairwise(bounds)
            futures = [self._pool().submit(lambda part: _quietly(job, *part), other) for other in others]
            try:
                result = _quietly(job, *own)
            finally:
                wait(futures)
        return [result, *(future.result() for future in futures)]

    def _pool(self) -> ThreadPoolExecutor:
        """Return this process's pool. A forked child inherits its parent's, but none of the threads in it."""
        process = os.getpid()
        if process not in self._pools:
            self._pools = {process: ThreadPoolExecutor(self.count - 1)}
        return self._pools[process]


def _quietly(job: Callable[[int, int], Result], first: int, last: int) -> Result:
    with np.errstate(all="ignore"):  # callers check results, and say more than a warning would
        return job(first, last)
