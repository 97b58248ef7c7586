"""Losses and class scores. Logits are always fp32."""

from abc import ABC, abstractmethod

from aclib.backend.arrays import Array, Rows, Vector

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
    def sigmoid(self, logits: Rows) -> None:
        """Turn logits into probabilities, in place."""

    @abstractmethod
    def binary_cross_entropy(
        self, logits: Rows, targets: Rows, times: int, positive_weight: float, tag_weight: float, delta: Rows,
        totals: Vector,
    ) -> None:  # fmt: skip
        """Add each scene's loss to its entry of `totals`, and store the gradient of their sum in `delta`.

        `logits` and the fp32 `targets` are `(batch * times, classes)`. A scene's loss is the sum of these terms over
        its frames and classes, divided by `times`:

        - for a target `y` from 0 to 1, `-positive_weight * y * log(p) - (1 - y) * log(1 - p)`;
        - for `SpanKind.UNEXAMINED`, nothing;
        - for `SpanKind.TAGGED`, `-tag_weight * log(sum(p * p) / sum(p))`. These sums, the linear softmax, run over
          all the scene's tagged frames of that class.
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
