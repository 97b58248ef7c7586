"""Losses and class scores. Logits are always fp32."""

from abc import ABC, abstractmethod

from aclib.backend.arrays import Rows, Table, Vector

NEAREST = 1e-6  # a distance has no gradient at zero


class LossOps(ABC):
    @abstractmethod
    def log_softmax(self, logits: Rows) -> None:
        """Turn each row into log probabilities, in place."""

    @abstractmethod
    def best_classes(self, logits: Rows, out: Vector) -> None:
        """Store the first place of each row's maximum, or -1 where a logit is not finite."""

    @abstractmethod
    def cross_entropy(
        self, logits: Rows, labels: Table, weight: float, delta: Rows, totals: Vector, smoothing: float = 0.0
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
          all the scene's tagged frames of that class;
        - in a scene with a tag, for each frame of a class whose targets are all 0, also `-tag_weight * log(1 - pooled)`
          with the same pooling. Otherwise one false frame would cost next to nothing, while one frame satisfies a tag.
        """

    @abstractmethod
    def centroid_scores(self, x: Rows, centroids: Rows, euclidean: bool, scores: Rows) -> None:
        """Store each row's negative distance to each centroid, or their inner product, in fp32: `(rows, classes)`."""

    @abstractmethod
    def centroid_gradient(
        self, x: Rows, centroids: Rows, euclidean: bool, scores: Rows, score_delta: Rows, delta: Rows, add: bool
    ) -> None:
        """Take the scores' gradient back to `x`; store it in `delta`, or add it."""

    @abstractmethod
    def centre_loss(self, x: Rows, centroids: Rows, labels: Table, weight: float, delta: Rows, totals: Vector) -> None:
        """Add `weight` times half the squared distance to the own centroid to `totals`, and its gradient to `delta`."""

    @abstractmethod
    def move_centroids(self, x: Rows, labels: Table, rate: float, centroids: Rows) -> None:
        """Move each centroid `c` by `rate * (sum of its class's n rows - n * c) / (1 + n)`."""
