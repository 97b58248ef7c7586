"""The centroid layer of Lu et al.: class scores from distances to running class means."""

from aclib.backend.base import Array, Backend
from aclib.nnet.layers import Buffers

CENTROID_RATE = 0.5


class Centroids:
    """`metric` is l2 or inner for a softmax over all centroids, or centre for the pull to the own one alone."""

    def __init__(self, backend: Backend, width: int, classes: int, metric: str) -> None:
        self._backend, self._metric, self._buffers = backend, metric, Buffers(backend)
        self.means = backend.zeros(classes, width, fp32=True)

    def scores(self, x: Array) -> Array:
        scores = self._buffers.get("scores", len(x), len(self.means), fp32=True)
        self._backend.losses.centroid_scores(x, self.means, self._metric != "inner", scores)
        return scores

    def learn(self, x: Array, labels: Array, weight: float, delta: Array | None, totals: Array) -> Array:
        """Add the weighted loss to `totals` and its gradient to `delta`, if there is one yet; then move the means."""
        losses, add = self._backend.losses, delta is not None
        delta = delta if add else self._buffers.get("delta", *x.shape)
        if self._metric == "centre":
            losses.centre_loss(x, self.means, labels, weight, delta, totals)
        else:
            scores = self.scores(x)
            score_delta = self._buffers.get("score_delta", *scores.shape)
            losses.cross_entropy(scores, labels, weight, score_delta, totals)
            losses.centroid_gradient(x, self.means, self._metric == "l2", scores, score_delta, delta, add)
        losses.move_centroids(x, labels, CENTROID_RATE, self.means)
        return delta
