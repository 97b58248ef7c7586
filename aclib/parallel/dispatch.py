"""The choice between this machine's cores and a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from aclib.parallel.jobs import Jobs


@contextmanager
def open_jobs(threads: int | None, scheduler: str | None) -> Iterator[Jobs]:
    """Give jobs that run on the Dask cluster at `scheduler` or, without one, on so many threads here."""
    if not scheduler:
        yield Jobs(threads)
        return
    from aclib.parallel.cluster.client import joined

    with joined(scheduler) as jobs:
        yield jobs
