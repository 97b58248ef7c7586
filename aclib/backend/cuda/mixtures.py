"""Gaussian mixtures on the GPU."""

from collections.abc import Iterator

import numpy as np

from aclib.backend.arrays import Array, Rows
from aclib.backend.cuda.launch import WARP, Launcher, pitch
from aclib.backend.ops.mixtures import MixtureOps
from aclib.core.arrays import Matrix

DENSITIES_AT_ONCE = 1 << 25


class CudaMixtures(MixtureOps):
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def statistics(self, frames: Rows, coefficients: Rows) -> tuple[np.ndarray, float]:
        sums = self._launch.zeros(coefficients.shape, fp32=True)
        total, log_likelihood = np.zeros(coefficients.shape), 0.0
        for expanded, responsibilities, likelihoods in self._blocks(frames, coefficients, 1, normalise=True):
            self._launch.outer(responsibilities, expanded, sums)
            total += self._launch.read(sums)
            log_likelihood += float(likelihoods.sum(dtype=np.float64))
        return total, log_likelihood

    def log_likelihoods(self, frames: Rows, coefficients: Rows, mixtures: int) -> Matrix:
        return np.concatenate([block[2] for block in self._blocks(frames, coefficients, mixtures, normalise=False)])

    def _blocks(
        self, frames: Rows, coefficients: Rows, mixtures: int, normalise: bool
    ) -> Iterator[tuple[Array, Array, Matrix]]:
        launch, rows = self._launch, min(len(frames), max(1, DENSITIES_AT_ONCE // len(coefficients)))
        buffers = [launch.zeros((rows, width), fp32=True) for width in (*coefficients.shape[::-1], mixtures)]
        for first in range(0, len(frames), rows):
            part = frames[first : first + rows]
            expanded, densities, out = (buffer[: len(part)] for buffer in buffers)
            launch("mixtures.expand", part.size, part, expanded, *part.shape, pitch(part), pitch(expanded))
            launch.times(expanded, coefficients, densities, transposed=True)
            sizes = (*out.shape, len(coefficients) // mixtures, pitch(densities), pitch(out))
            launch("mixtures.mix_components", out.size * WARP, densities, out, normalise, *sizes)
            yield expanded, densities, launch.read(out)
