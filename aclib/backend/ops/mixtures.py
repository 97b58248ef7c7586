"""Operations of diagonal Gaussian mixtures, in fp32 on every device.

A component is a row of coefficients for `[x, x * x, 1]`, whose product is its weighted log density at `x`.
"""

from abc import ABC, abstractmethod

import numpy as np

from aclib.backend.arrays import Array
from aclib.core.arrays import Matrix


class MixtureOps(ABC):
    @abstractmethod
    def statistics(self, frames: Array, coefficients: Array) -> tuple[np.ndarray, float]:
        """Per component, the responsibility-weighted sum of `[x, x * x, 1]` in float64; and the log-likelihood."""

    @abstractmethod
    def log_likelihoods(self, frames: Array, coefficients: Array, mixtures: int) -> Matrix:
        """Frames x mixtures, where `coefficients` stacks that many mixtures of one size."""
