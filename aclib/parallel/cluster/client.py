"""Our side of a running cluster."""

import logging
import os
import pickle
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from aclib import __version__
from aclib.core.errors import AclibError, cause_of
from aclib.core.progress import log
from aclib.parallel.cluster import import_extra
from aclib.parallel.cluster.worker import run_task
from aclib.parallel.jobs import Item, Jobs, Result, Work

CONNECT_SECONDS = 15
TASKS_AHEAD_PER_WORKER = 3


class ClusterJobs(Jobs):
    """Runs work on a cluster's workers, a batch of items to a task."""

    def __init__(self, client: Any, address: str) -> None:
        super().__init__(1)
        self._client, self._address = client, address

    def prepare(
        self, work: Work[Item, Result], share: Callable[[Item], float] = lambda _: 1
    ) -> Callable[[Iterable[Item]], Iterable[Result]]:
        # A task's result and not scattered data, so that the scheduler can make it again if its worker dies.
        pickled_work = self._submit(bytes, pickle.dumps(work))
        work_name = uuid.uuid4().hex  # by which a worker knows that it has prepared this work already

        def results(items: Iterable[Item]) -> Iterator[Result]:
            pending: deque[Any] = deque()
            for batch in _batches(items, share):
                task = (__version__, os.getcwd(), work_name, pickled_work, pickle.dumps(batch))
                pending.append(self._submit(run_task, *task))
                while len(pending) >= TASKS_AHEAD_PER_WORKER * max(1, len(self._client.nthreads())):
                    yield from self._outcome(pending.popleft())
            while pending:
                yield from self._outcome(pending.popleft())

        return results

    def _submit(self, *call: Any) -> Any:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that a model is large
            return self._client.submit(*call, pure=False)

    def _outcome(self, future: Any) -> list[Any]:
        try:
            outcome = future.result()
        except Exception as error:  # our own errors come back as values; these are the cluster's
            raise AclibError(f"the cluster at {self._address} failed: {cause_of(error)}") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


@contextmanager
def joined(address: str) -> Iterator[ClusterJobs]:
    """Connect to the scheduler at `address` for as long as the block runs."""
    distributed = import_extra("distributed")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise AclibError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        workers = len(client.nthreads())
        log.info("cluster: %s, %s", address, f"{workers} workers" if workers else "waiting for its first worker")
        yield ClusterJobs(client, address)


def _batches(items: Iterable[Item], share: Callable[[Item], float]) -> Iterator[list[Item]]:
    batch, filled = [], 0.0
    for item in items:
        batch.append(item)
        filled += share(item)
        if filled >= 1:
            yield batch
            batch, filled = [], 0.0
    if batch:
        yield batch
