"""Progress on standard error: a bar on a terminal, plain lines in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

log = logging.getLogger("aclib")
Item = TypeVar("Item")

SECONDS_BEFORE_BAR = 1.0
SECONDS_BETWEEN_LINES = 30.0


@contextmanager
def progress(title: str, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each amount of work done."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(desc=title, total=total, unit=f" {unit}", leave=False, delay=SECONDS_BEFORE_BAR) as bar:
            yield bar.update
        return

    done, last_line = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, last_line
        done += amount
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("%s: %s %s", title, f"{done} of {total}" if total else done, unit)

    yield advance


def tracked(items: Iterable[Item], title: str, total: int | None, unit: str) -> Iterator[Item]:
    with progress(title, total, unit) as advance:
        for item in items:
            yield item
            advance(1)
