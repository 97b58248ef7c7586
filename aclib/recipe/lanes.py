"""Sharing a machine's cores and GPUs among the stages that a recipe runs at once."""

import fcntl
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from aclib.parallel.jobs import usable_cores

POLL_SECONDS = 0.05


@contextmanager
def take_lane(whole_machine: bool) -> Iterator[dict[str, str]]:
    """Wait for a free lane, or for all of them, and yield the environment that keeps a stage within it."""
    count, folder = int(os.environ.get("ACLIB_LANES", 1)), os.environ.get("ACLIB_LANE_LOCKS")
    if count == 1 or not folder:
        yield {}
        return
    with ExitStack() as stack:
        locks = [stack.enter_context(Path(folder, str(lane)).open("ab")) for lane in range(count)]
        if whole_machine:
            for lock in locks:
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield {}
            return
        for lane in itertools.cycle(range(count)):
            try:
                fcntl.flock(locks[lane], fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(POLL_SECONDS / count)
        threads = int(os.environ.get("ACLIB_NJ") or usable_cores())
        settings = {"ACLIB_NJ": str(max(1, (threads + lane) // count))}
        if gpus := os.environ.get("ACLIB_GPUS", "").split():
            settings["CUDA_VISIBLE_DEVICES"] = gpus[lane % len(gpus)]
        yield settings
