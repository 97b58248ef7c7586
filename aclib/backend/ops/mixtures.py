"""Operations of diagonal Gaussian mixtures, in fp32 on every device.

A component is a row of coefficients for `[x, x * x, 1]`, whose product is its weighted log density at `x`.
"""

from abc import ABC, abstractmethod

import numpy as np

from aclib.backend.arrays import Rows
from aclib.core.arrays import Matrix


class MixtureOps(ABC):
    @abstractmethod
    def statistics(self, frames: Rows, coefficients: Rows) -> tuple[np.ndarray, float]:
        """Return each component's sum of `[x, x * x, 1]`, weighted by responsibility, and the total log-likelihood.

        The sums are float64, in the shape of `coefficients`: `(components, 2 * values + 1)`.
        """

    @abstractmethod
    def log_likelihoods(self, frames: Rows, coefficients: Rows, mixtures: int) -> Matrix:
        """Return each frame's log-likelihood under each mixture: `(frames, mixtures)`.

        `coefficients` stacks that many mixtures of one size.
        """
