"""Losses on the CPU. Their matrices are only as wide as the classes, so NumPy is fast enough."""

import numpy as np

from aclib.backend.arrays import Rows, Table, Vector
from aclib.backend.ops.losses import NEAREST, LossOps
from aclib.core.scratch import Scratch

LOWEST_LOG = -60  # denormal gradients would slow every product that reads them
LARGEST_LOGIT = 40  # likewise for a sigmoid, whose gradient is also divided by the number of frames


class CpuLosses(LossOps):
    def __init__(self) -> None:
        self._scratch = Scratch()

    def log_softmax(self, logits: Rows) -> None:
        with np.errstate(invalid="ignore"):
            logits -= logits.max(axis=1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def best_classes(self, logits: Rows, out: Vector) -> None:
        out[...] = np.where(np.isfinite(logits).all(axis=1), logits.argmax(axis=1), -1)

    def cross_entropy(
        self, logits: Rows, labels: Table, weight: float, delta: Rows, totals: Vector, smoothing: float = 0.0
    ) -> None:
        rows = np.arange(len(logits))
        delta[...] = logits
        self.log_softmax(delta)
        totals -= weight * (1 - smoothing) * delta[rows, labels]
        if smoothing:
            totals -= weight * smoothing * delta.mean(axis=1)
        np.exp(np.maximum(delta, LOWEST_LOG), out=delta)
        delta -= smoothing / delta.shape[1]
        delta[rows, labels] -= 1 - smoothing
        delta *= weight

    def sigmoid(self, logits: Rows) -> None:
        with np.errstate(over="ignore", under="ignore"):  # an infinity rightly gives a probability of zero
            np.exp(np.negative(logits, out=logits), out=logits)
            logits += 1
            np.reciprocal(logits, out=logits)

    def binary_cross_entropy(
        self, logits: Rows, targets: Rows, times: int, positive_weight: float, tag_weight: float, delta: Rows,
        totals: Vector,
    ) -> None:  # fmt: skip
        from aclib.backend.cpu import loss_kernels

        # NumPy's exp and log work on vectors, and Numba's do not, so they are taken beforehand.
        odds = self._scratch.get("odds", *logits.shape)
        np.negative(np.abs(logits, out=odds), out=odds)
        np.exp(np.maximum(odds, -LARGEST_LOGIT, out=odds), out=odds)
        surprise = self._scratch.get("surprise", *logits.shape)
        np.log(np.add(odds, 1, out=surprise), out=surprise)
        weights = np.float32(positive_weight), np.float32(tag_weight)
        loss_kernels.binary_cross_entropy(logits, odds, surprise, targets, times, *weights, delta, totals)

    def centroid_scores(self, x: Rows, centroids: Rows, euclidean: bool, scores: Rows) -> None:
        if not euclidean:
            np.matmul(x, centroids.T, out=scores)
            return
        # In float64, because the three terms nearly cancel close to a centroid.
        rows, centres = x.astype(np.float64), centroids.astype(np.float64)
        squares = np.vecdot(rows, rows)[:, None] - 2 * rows @ centres.T + np.vecdot(centres, centres)
        scores[...] = -np.sqrt(np.maximum(squares, 0))

    def centroid_gradient(
        self, x: Rows, centroids: Rows, euclidean: bool, scores: Rows, score_delta: Rows, delta: Rows, add: bool
    ) -> None:
        pulls = score_delta / np.maximum(-scores, NEAREST) if euclidean else score_delta
        gradient = pulls @ centroids
        if euclidean:
            gradient -= pulls.sum(axis=1, keepdims=True) * x
        delta[...] = delta + gradient if add else gradient

    def centre_loss(self, x: Rows, centroids: Rows, labels: Table, weight: float, delta: Rows, totals: Vector) -> None:
        away = x - centroids[labels]
        totals += weight / 2 * np.vecdot(away, away)
        delta += weight * away

    def move_centroids(self, x: Rows, labels: Table, rate: float, centroids: Rows) -> None:
        members = (labels == np.arange(len(centroids))[:, None]).astype(np.float32)
        counts = members.sum(axis=1, keepdims=True)
        centroids += rate * (members @ x - counts * centroids) / (1 + counts)
