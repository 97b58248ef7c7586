"""A mixture of diagonal Gaussians, and its re-estimation from sufficient statistics."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from aclib.core.arrays import Matrix
from aclib.steps.step import saved_array

SMALLEST_COUNT = 1e-3  # a component with less keeps its mean and variance
SMALLEST_WEIGHT = 1e-8


@dataclass(frozen=True)
class Statistics:
    """Per component: the responsibilities' sum, and the mean and mean square that they weight."""

    counts: np.ndarray  # components x 1
    means: np.ndarray
    squares: np.ndarray

    @classmethod
    def from_sums(cls, sums: np.ndarray) -> "Statistics":
        counts = sums[:, -1:]
        means, squares = np.split(sums[:, :-1] / np.maximum(counts, np.finfo(float).tiny), 2, axis=1)
        return cls(counts, means, squares)


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray
    means: np.ndarray  # components x values
    variances: np.ndarray

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Matrix], prefix: str, components: int, width: int) -> "Mixture":
        shapes = {"weights": (components,), "means": (components, width), "variances": (components, width)}
        return cls(*(saved_array(arrays, f"{prefix}.{name}", shape).astype(float) for name, shape in shapes.items()))

    def arrays(self, prefix: str) -> dict[str, Matrix]:
        return {f"{prefix}.{name}": values.astype(np.float32) for name, values in vars(self).items()}

    def rounded(self) -> "Mixture":
        """As it would be after saving, so that a resumed run goes on exactly as an unbroken one."""
        return Mixture.from_arrays(self.arrays(""), "", *self.means.shape)

    def coefficients(self) -> np.ndarray:
        """Each component's weighted log density, as coefficients of `[x, x * x, 1]`."""
        precisions = 1 / self.variances
        constants = (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(axis=1)
        return np.column_stack([self.means * precisions, -precisions / 2, np.log(self.weights) - constants / 2])

    def maximized(self, statistics: Statistics, variance_floor: float) -> "Mixture":
        """The M step of EM."""
        trust = (statistics.counts >= SMALLEST_COUNT).astype(float)
        weights = statistics.counts[:, 0] / statistics.counts.sum()
        return self._blended(statistics, trust, weights, variance_floor)

    def adapted(self, statistics: Statistics, relevance: float, variance_floor: float, means_only: bool) -> "Mixture":
        """MAP adaptation: each component moves as far as its frames warrant."""
        trust = statistics.counts / (statistics.counts + relevance)
        # One prior for all weights. Trusting each by its own count would leave a component that the class
        # never uses with the UBM's whole weight.
        weights = (statistics.counts[:, 0] + relevance * self.weights) / (statistics.counts.sum() + relevance)
        blended = self._blended(statistics, trust, weights, variance_floor)
        return Mixture(self.weights, blended.means, self.variances) if means_only else blended

    def _blended(self, statistics: Statistics, trust: np.ndarray, weights: np.ndarray, floor: float) -> "Mixture":
        means = trust * statistics.means + (1 - trust) * self.means
        squares = trust * statistics.squares + (1 - trust) * (self.variances + self.means**2)
        weights = np.maximum(weights, SMALLEST_WEIGHT)
        return Mixture(weights / weights.sum(), means, np.maximum(squares - means**2, floor))
