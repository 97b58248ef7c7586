"""Matrices too long to hold, which are read or computed a block at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from aclib.core.arrays import Matrix

BLOCK_VALUES = 1 << 22
MOST_VALUES_HELD = 1 << 24


class LongRows:
    """Slicing gives a matrix, so code that slices need not know which it has."""

    def __init__(self, count: int, width: int, read: Callable[[int, int], Matrix]) -> None:
        self.shape, self._read = (count, width), read

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Matrix:
        first, last, _ = rows.indices(len(self))
        if 0 < last - first <= _block_rows(self):
            return self._read(first, last)
        whole = np.empty((max(0, last - first), self.shape[1]), np.float32)
        for start, block in zip(range(0, len(whole), _block_rows(self)), blocks_of(self, first, last), strict=True):
            whole[start : start + len(block)] = block
        return whole

    def __reduce__(self) -> Any:
        return np.asarray, (self[:],)  # its source stays behind in this process


Rows = Matrix | LongRows


def lazy_if_long(count: int, width: int, read: Callable[[int, int], Matrix]) -> Rows:
    rows = LongRows(count, width, read)
    return rows if count * width > MOST_VALUES_HELD else rows[:]


def blocks_of(rows: Rows, first: int = 0, last: int | None = None) -> Iterator[Matrix]:
    last, size = len(rows) if last is None else last, _block_rows(rows)
    return (rows[start : min(start + size, last)] for start in range(first, last, size))


def _block_rows(rows: Rows) -> int:
    return max(1, BLOCK_VALUES // max(1, rows.shape[1]))
