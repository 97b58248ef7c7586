"""The one loop that runs a sliding computation over long or live input, with exactly the whole-file result."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from aclib.core.arrays import Matrix

Context = tuple[int, int]  # rows before and after
PAUSE: Matrix = np.zeros(0, np.float32)  # an empty block: a live source has nothing more for now
LIVE_ROWS_AT_ONCE = 1024


class Sliding(ABC):
    """Output row i stands for the `stride` input rows from `i * stride` on, and also reads `context` around them."""

    @property
    def context(self) -> Context:
        return 0, 0

    @property
    def stride(self) -> int:
        return 1

    @property
    def span(self) -> int:
        """The number of input rows that one output row reads."""
        return self.context[0] + self.stride + self.context[1]

    @abstractmethod
    def transform(self, window: Matrix) -> Matrix:
        """Return `count` output rows, given the `(count - 1) * stride + span` input rows that they read."""

    def padded(self, blocks: Iterable[Matrix]) -> Iterator[Matrix]:
        """Supply the rows beyond both ends of the input. By default the edge rows repeat."""
        return with_edges(blocks, self.context[0], self.context[1] + self.stride - 1)

    def rows_at_once(self, live: bool) -> int:
        """Return how many output rows one call of `transform` should give, so that its context is a small part."""
        return max(LIVE_ROWS_AT_ONCE, 4 * sum(self.context)) // self.stride + 1

    def stream(self, blocks: Iterable[Matrix], live: bool = False) -> Iterator[Matrix]:
        """Transform consecutive blocks of any size, in bounded memory.

        With `live`, an empty block is a pause: the rows that are ready come out at once, and the pause is passed on.
        Not even their last bit may depend on where the pauses fell, and BLAS rounds a row differently in products of
        different shapes. So `transform` then always gets one shape, filled up with zeros, and each row keeps its place.
        """
        count = self.rows_at_once(live)
        full_size = (count - 1) * self.stride + self.span
        waiting: list[Matrix] = []
        held = 0  # input rows in `waiting`
        given = 0  # output rows of the present window that a pause has drawn out already
        for block in itertools.chain(self.padded(blocks), [None]):
            if block is not None and len(block):
                waiting.append(block)
                held += len(block)
                while held >= full_size:
                    rows = joined(waiting)
                    if given < count:
                        yield self.transform(rows[:full_size])[given:]
                    waiting = [rows[count * self.stride :]]
                    held = len(waiting[0])
                    given = 0
            elif block is None or live:
                ready = (held - self.span) // self.stride + 1
                if ready > given:
                    size = full_size if live else (ready - 1) * self.stride + self.span
                    yield self.transform(_resized(waiting, size))[given:ready]
                    given = ready
                if block is not None:
                    yield PAUSE


def joined(blocks: Iterable[Matrix]) -> Matrix:
    """Concatenate blocks, leaving out pauses, and without a copy if there is only one."""
    parts = [block for block in blocks if len(block)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def with_edges(blocks: Iterable[Matrix], before: int, after: int, value: float | None = None) -> Iterator[Matrix]:
    """Add rows of this value at both ends; None repeats the edge row."""

    def edge(row: Matrix, count: int) -> Matrix:
        return (row if value is None else np.full_like(row, value)).repeat(count, axis=0)

    last_row = None
    for block in blocks:
        if len(block):
            if last_row is None and before:
                yield edge(block[:1], before)
            last_row = block[-1:]
        yield block
    if last_row is not None and after:
        yield edge(last_row, after)


def mirrored(blocks: Iterable[Matrix], before: int, after: int) -> Iterator[Matrix]:
    """Add the first and the last rows again at both ends, in reverse order. A short input goes back and forth."""
    remaining = iter(blocks)
    first_blocks: list[Matrix] = []
    for block in remaining:
        first_blocks.append(block)
        if sum(map(len, first_blocks)) > max(before, after):
            break
    if not any(map(len, first_blocks)):
        return
    start = joined(first_blocks)
    if len(start) <= max(before, after):
        yield np.pad(start, ((before, after), (0, 0)), "symmetric")
        return
    if before:
        yield start[:before][::-1]
    last_rows = start[:0]
    for block in itertools.chain([start], remaining):
        if len(block) and after:
            last_rows = joined([last_rows, block[-after:]])[-after:]
        yield block
    if after:
        yield last_rows[::-1]


def _resized(blocks: list[Matrix], size: int) -> Matrix:
    lacking = max(0, size - sum(map(len, blocks)))
    return joined([*blocks, np.zeros((lacking, *blocks[0].shape[1:]), np.float32)])[:size]
