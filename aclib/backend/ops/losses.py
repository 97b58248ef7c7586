"""Losses and class scores. Logits are always fp32."""

from abc import ABC, abstractmethod

from aclib.backend.base import Array

NEAREST = 1e-6  # a distance has no gradient at zero


class LossOps(ABC):
    @abstractmethod
    def log_softmax(self, logits: Array) -> None:
        """In place, along each row."""

    @abstractmethod
    def best_classes(self, logits: Array, out: Array) -> None:
        """In fp32, the first place of each row's maximum; or -1 where a logit is not finite."""

    @abstractmethod
    def cross_entropy(
        self, logits: Array, labels: Array, weight: float, delta: Array, totals: Array, smoothing: float = 0.0
    ) -> None:
        """Add `weight` times each row's loss to that row of `totals`, and store the gradient of that in `delta`.

        `smoothing` is the share of each target that is spread evenly over all classes.
        """

    @abstractmethod
    def centroid_scores(self, x: Array, centroids: Array, euclidean: bool, scores: Array) -> None:
        """Each row's negative Euclidean distance to each centroid, or its inner product with it."""

    @abstractmethod
    def centroid_gradient(
        self, x: Array, centroids: Array, euclidean: bool, scores: Array, score_delta: Array, delta: Array, add: bool
    ) -> None:
        """Take the scores' gradient back to `x`; store it in `delta`, or add it."""

    @abstractmethod
    def centre_loss(
        self, x: Array, centroids: Array, labels: Array, weight: float, delta: Array, totals: Array
    ) -> None:
        """Add `weight` times half the squared distance to the own centroid to `totals`, and its gradient to `delta`."""

    @abstractmethod
    def move_centroids(self, x: Array, labels: Array, rate: float, centroids: Array) -> None:
        """`c += rate * (sum of the class's rows - n * c) / (1 + n)`."""
