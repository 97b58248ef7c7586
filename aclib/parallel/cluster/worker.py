"""What runs on a Dask worker."""

import os
import pickle
import threading
from contextlib import chdir, nullcontext
from typing import Any

from threadpoolctl import threadpool_limits

from aclib import __version__
from aclib.core.errors import AclibError
from aclib.parallel.cluster import import_extra

LONGEST_WAIT_SECONDS = 5

# A task takes all of its worker's threads, and its GPU, so tasks take turns and nothing is oversubscribed.
_turn = threading.Lock()
_prepared: dict[str, Any] = {}  # only the latest work, which may hold a model or a corpus


def run_task(version: str, folder: str, name: str, work: bytes, items: bytes) -> list[Any] | Exception:
    """Relative paths count from the caller's `folder`, if this machine has it."""
    if version != __version__:
        return AclibError(f"a worker has aclib {__version__}, and this is {version}")
    distributed = import_extra("distributed")
    if not _turn.acquire(timeout=LONGEST_WAIT_SECONDS):
        raise distributed.Reschedule  # another worker may have fallen idle
    try:
        return _run(folder, name, work, items, distributed.get_worker().state.nthreads)
    finally:
        _turn.release()


def _run(folder: str, name: str, work: bytes, items: bytes, threads: int) -> list[Any] | Exception:
    with chdir(folder) if os.path.isdir(folder) else nullcontext(), threadpool_limits(1):
        try:
            if name not in _prepared:
                _prepared.clear()
                _prepared[name] = pickle.loads(work)(threads)
            # Long results are computed as they are pickled, which must happen within the turn.
            return pickle.loads(pickle.dumps(list(_prepared[name](pickle.loads(items)))))
        except (AclibError, OSError, MemoryError) as error:
            return error
