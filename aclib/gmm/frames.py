"""Normalised frames in blocks, for pass after pass of EM."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from aclib.backend.base import Array, Backend
from aclib.core.arrays import Matrix
from aclib.corpus.selection import Pieces, Selection
from aclib.corpus.session import Resources
from aclib.gmm.mixture import Mixture, Statistics

BLOCK_BYTES = 1 << 26
Task = tuple[int, np.ndarray]  # a block's number, and the mixture's coefficients
Sums = tuple[np.ndarray, float]


@dataclass(frozen=True)
class _Blocks:
    """As work for `Jobs`. Blocks stay on the device while they fit the budget; the rest are read for each pass."""

    data: Selection
    pieces: Pieces
    groups: list[np.ndarray]
    mean: Matrix
    scale: Matrix
    backend_for: Callable[[int], Backend]
    budget: int

    def read(self, number: int) -> Matrix:
        frames = np.concatenate([self.data.read(self.pieces, piece) for piece in self.groups[number]])
        frames -= self.mean
        frames *= self.scale
        return frames

    def __call__(self, threads: int) -> Callable[[Iterable[Task]], Iterable[Sums]]:
        backend, kept = self.backend_for(threads), dict[int, Array]()

        def sums(task: Task) -> Sums:
            number, coefficients = task
            block = kept[number] if number in kept else backend.upload(self.read(number))
            rows = sum(map(len, (kept | {number: block}).values()))
            if rows * backend.row_bytes(block.shape[1], fp32=True) <= self.budget:
                kept[number] = block
            return backend.mixtures.statistics(block, backend.upload(coefficients))

        return partial(map, sums)


class Frames:
    def __init__(self, resources: Resources, data: Selection, mean: Matrix, scale: Matrix) -> None:
        pieces = data.pieces()
        firsts = np.cumsum(pieces.rows) - pieces.rows
        numbers = firsts * 4 * data.header.width // max(1, min(BLOCK_BYTES, resources.budget // 2))
        groups = np.split(np.arange(len(pieces)), np.flatnonzero(np.diff(numbers)) + 1)
        self.count = int(pieces.rows.sum())
        self._blocks = _Blocks(data, pieces, groups, mean, scale, resources.backend_for, resources.budget)
        self._sums = resources.jobs.prepare(self._blocks)

    def statistics(self, mixture: Mixture) -> tuple[Statistics, float]:
        """The E step, and the log-likelihood per frame."""
        coefficients = mixture.coefficients()
        sums, log_likelihood = np.zeros(coefficients.shape), 0.0
        for block_sums, likelihood in self._sums((number, coefficients) for number in range(len(self._blocks.groups))):
            sums, log_likelihood = sums + block_sums, log_likelihood + likelihood
        return Statistics.from_sums(sums), log_likelihood / self.count

    def sample(self, size: int, random: np.random.Generator) -> Matrix:
        chosen = np.sort(random.choice(self.count, min(size, self.count), replace=False))
        parts, first = [], 0
        for block in map(self._blocks.read, range(len(self._blocks.groups))):
            parts.append(block[chosen[slice(*np.searchsorted(chosen, [first, first + len(block)]))] - first])
            first += len(block)
        return np.concatenate(parts)
