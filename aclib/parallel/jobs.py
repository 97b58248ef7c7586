"""Independent jobs on this machine's cores, behind an interface that a cluster also offers."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Given a number of threads, it makes ready, and returns what turns items into their results. It can be pickled.
Work = Callable[[int], Callable[[Iterable[Item]], Iterable[Result]]]

JOBS_AHEAD_PER_WORKER = 4


class Jobs:
    """On this machine."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or usable_cores()

    def prepare(
        self, work: Work[Item, Result], share: Callable[[Item], float] = lambda _: 1
    ) -> Callable[[Iterable[Item]], Iterable[Result]]:
        """Results come in the order of their items. `share` is how much of one cluster task an item fills."""
        return work(self.threads)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(job: Callable[[Item], Result], items: Iterable[Item], workers: int | None) -> Iterator[Result]:
    """Like `map`, with few enough jobs ahead of the consumer to bound memory.

    Threads suffice: decoders, the resampler, FFTs and BLAS all release the interpreter lock.
    """
    workers = workers or usable_cores()
    if workers == 1:
        yield from map(job, items)
        return
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(job, item))
            if len(pending) >= workers * JOBS_AHEAD_PER_WORKER:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_background(job: Callable[[], Result]) -> Future[Result]:
    pool = ThreadPoolExecutor(1)
    future = pool.submit(job)
    pool.shutdown(wait=False)
    return future


def per_thread(make: Callable[[], Result]) -> Callable[[], Result]:
    """Gives each calling thread its own, made on first use."""
    own = threading.local()

    def get() -> Result:
        if not hasattr(own, "made"):
            own.made = make()
        return own.made

    return get
