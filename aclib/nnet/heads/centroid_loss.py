"""The centroid loss of Lu et al.: class scores from distances to running class means."""

from typing import Literal

from aclib.backend.base import Array, Backend
from aclib.nnet.buffers import Buffers
from aclib.nnet.heads.head import Lesson

CENTROID_RATE = 0.5

# l2 and inner take a softmax over all centroids; centre is the pull to the own one alone.
CentroidMetric = Literal["l2", "inner", "centre"]


class CentroidLoss:
    def __init__(self, backend: Backend, width: int, classes: int, metric: CentroidMetric) -> None:
        self._losses = backend.losses
        self._metric = metric
        self._buffers = Buffers(backend)
        self.centroids = backend.zeros(classes, width, fp32=True)

    def scores(self, x: Array) -> Array:
        """Return each row's likeness to each centroid: `(rows, classes)`."""
        scores = self._buffers.get("scores", len(x), len(self.centroids), fp32=True)
        self._losses.centroid_scores(x, self.centroids, self._metric != "inner", scores)
        return scores

    def learn(self, x: Array, lesson: Lesson, weight: float, delta: Array | None) -> Array:
        """Add up the weighted loss, move the centroids, and return the gradient, added to `delta` if there is one."""
        adds = delta is not None
        delta = delta if adds else self._buffers.get("delta", *x.shape)
        if self._metric == "centre":
            self._losses.centre_loss(x, self.centroids, lesson.targets, weight, delta, lesson.losses)
        else:
            scores = self.scores(x)
            score_delta = self._buffers.get("score_delta", *scores.shape)
            self._losses.cross_entropy(scores, lesson.targets, weight, score_delta, lesson.losses)
            self._losses.centroid_gradient(x, self.centroids, self._metric == "l2", scores, score_delta, delta, adds)
        self._losses.move_centroids(x, lesson.targets, CENTROID_RATE, self.centroids)
        return delta
