"""Independent jobs on this machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

JOBS_AHEAD_PER_WORKER = 4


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
