"""Sliding computations whose results do not depend on how their input arrives, not even in the last bit.

BLAS rounds a row differently in products of different shapes. So every product here has one shape, and every row
a fixed place in it. An empty block means that a live source has paused: the rows that are ready are then computed
in a padded product, and the pause is passed on.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from aclib.core.arrays import Matrix

PAUSE: Matrix = np.zeros(0, np.float32)


def on_grid(
    blocks: Iterable[Matrix], compute: Callable[[Matrix], Matrix], span: int, step: int, count: int
) -> Iterator[Matrix]:
    """Result i needs the `span` inputs from `i * step` on. `compute` gives `count` consecutive results."""
    size = (count - 1) * step + span
    waiting: list[Matrix] = []
    held, given = 0, 0
    for block in itertools.chain(blocks, [PAUSE]):
        if len(block):
            waiting.append(block)
            held += len(block)
        while held >= size:
            inputs = waiting[0] if len(waiting) == 1 else np.concatenate(waiting)
            if given < count:
                yield compute(inputs[:size])[given:]
            waiting, held, given = [inputs[count * step :]], held - count * step, 0
        if not len(block):
            if (ready := (held - span) // step + 1) > given:
                filling = np.zeros((size - held, *waiting[0].shape[1:]), np.float32)
                yield compute(np.concatenate([*waiting, filling]))[given:ready]
                given = ready
            yield PAUSE


def padded(blocks: Iterable[Matrix], before: int, after: int, value: float | None) -> Iterator[Matrix]:
    """With rows of this value at both ends; None repeats the edge row."""

    def edge(row: Matrix, count: int) -> Matrix:
        return np.repeat(row if value is None else np.full_like(row, value), count, axis=0)

    last = None
    for block in blocks:
        if len(block):
            yield block if last is not None else np.concatenate([edge(block[:1], before), block])
            last = block[-1:]
        else:
            yield block
    if last is not None:
        yield edge(last, after)
