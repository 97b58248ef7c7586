"""Gaussian mixtures on the CPU, in blocks that stay in each core's cache from one product to the next."""

from collections.abc import Iterator

import numpy as np

from aclib.backend.arrays import Rows
from aclib.backend.cpu.workers import Workers
from aclib.backend.ops.mixtures import MixtureOps
from aclib.core.arrays import Matrix

DENSITIES_AT_ONCE = 1 << 17
LOWEST_LOG = -60  # denormal responsibilities would slow the product that reads them


class CpuMixtures(MixtureOps):
    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    def statistics(self, frames: Rows, coefficients: Rows) -> tuple[np.ndarray, float]:
        def sums(first: int, last: int) -> tuple[np.ndarray, float]:
            total, log_likelihood = np.zeros(coefficients.shape), 0.0
            for expanded in _expanded(frames[first:last], len(coefficients)):
                shares, normalisers, likelihoods = _mix(expanded, coefficients)
                expanded /= normalisers[:, None]  # narrower than the shares, and the same to the product
                total += shares @ expanded
                log_likelihood += float(likelihoods.sum(dtype=np.float64))
            return total, log_likelihood

        parts = self._workers.split(sums, len(frames), 2 * len(frames) * coefficients.size)
        return np.sum([total for total, _ in parts], axis=0), sum(likelihood for _, likelihood in parts)

    def log_likelihoods(self, frames: Rows, coefficients: Rows, mixtures: int) -> Matrix:
        each = coefficients.reshape(mixtures, -1, coefficients.shape[1])

        def rows(first: int, last: int) -> np.ndarray:
            blocks = _expanded(frames[first:last], each.shape[1])
            return np.concatenate([[_mix(expanded, one)[2] for one in each] for expanded in blocks], axis=1)

        return np.concatenate(self._workers.split(rows, len(frames), len(frames) * coefficients.size), axis=1).T


def _expanded(frames: Matrix, components: int) -> Iterator[Matrix]:
    width, rows = frames.shape[1], max(256, DENSITIES_AT_ONCE // max(components, frames.shape[1]))
    buffer = np.empty((min(len(frames), rows), 2 * width + 1), np.float32)
    for first in range(0, len(frames), rows):
        part = frames[first : first + rows]
        expanded = buffer[: len(part)]
        expanded[:, :width], expanded[:, width:-1], expanded[:, -1] = part, part * part, 1
        yield expanded


def _mix(expanded: Matrix, coefficients: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Unnormalised responsibilities as components x frames, their sums, and the log-likelihoods."""
    shares = coefficients @ expanded.T
    top = shares.max(axis=0)
    shares -= top
    np.exp(np.maximum(shares, np.full_like(top, LOWEST_LOG), out=shares), out=shares)
    normalisers = shares.sum(axis=0)
    return shares, normalisers, top + np.log(normalisers)
