"""Normalised frames on the device, for pass after pass of EM."""

from collections.abc import Iterator

import numpy as np

from aclib.backend.base import Array, Backend
from aclib.gmm.mixture import Mixture, Statistics
from aclib.io.records import Matrix
from aclib.selection import Selection

BLOCK_BYTES = 1 << 26


class Frames:
    """They stay on the device if they fit the budget, and are otherwise read again in blocks for each pass."""

    def __init__(self, backend: Backend, data: Selection, mean: Matrix, scale: Matrix, budget: int) -> None:
        self._backend, self._data, self._mean, self._scale = backend, data, mean, scale
        self.count = int(data.pieces().rows.sum())
        self._block_bytes = min(BLOCK_BYTES, budget // 2)
        self._resident = list(self._on_device()) if self.count * 4 * data.header.width <= budget else None

    def statistics(self, mixture: Mixture) -> tuple[Statistics, float]:
        """The E step, and the log-likelihood per frame."""
        coefficients = self._backend.upload(mixture.coefficients())
        sums, log_likelihood = np.zeros(coefficients.shape), 0.0
        for block in self._resident or self._on_device():
            block_sums, block_likelihood = self._backend.mixtures.statistics(block, coefficients)
            sums, log_likelihood = sums + block_sums, log_likelihood + block_likelihood
        return Statistics.from_sums(sums), log_likelihood / self.count

    def sample(self, size: int, random: np.random.Generator) -> Matrix:
        chosen = np.sort(random.choice(self.count, min(size, self.count), replace=False))
        parts, first = [], 0
        for block in self._on_host():
            parts.append(block[chosen[slice(*np.searchsorted(chosen, [first, first + len(block)]))] - first])
            first += len(block)
        return np.concatenate(parts)

    def _on_device(self) -> Iterator[Array]:
        return (self._backend.upload(block) for block in self._on_host())

    def _on_host(self) -> Iterator[Matrix]:
        waiting, size = [], 0
        for frames in self._data.matrices():
            waiting.append((frames - self._mean) * self._scale)
            size += frames.nbytes
            if size >= self._block_bytes:
                yield np.concatenate(waiting)
                waiting, size = [], 0
        if waiting:
            yield np.concatenate(waiting)
