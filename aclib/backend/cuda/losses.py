"""Losses on the GPU."""

from aclib.backend.arrays import Rows, Table, Vector
from aclib.backend.cuda.launch import WARP, Launcher, extent, pitch
from aclib.backend.ops.losses import NEAREST, LossOps


class CudaLosses(LossOps):
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def log_softmax(self, logits: Rows) -> None:
        self._launch("losses.log_softmax", len(logits) * WARP, logits, *extent(logits))

    def best_classes(self, logits: Rows, out: Vector) -> None:
        self._launch("losses.best_classes", len(logits) * WARP, logits, out, *extent(logits))

    def cross_entropy(
        self, logits: Rows, labels: Table, weight: float, delta: Rows, totals: Vector, smoothing: float = 0.0
    ) -> None:
        arguments = (logits, labels, float(weight), float(smoothing), delta, totals)
        self._launch("losses.cross_entropy", len(logits) * WARP, *arguments, *extent(logits))

    def sigmoid(self, logits: Rows) -> None:
        self._launch("losses.sigmoid", logits.size, logits, *extent(logits))

    def binary_cross_entropy(
        self, logits: Rows, targets: Rows, times: int, positive_weight: float, tag_weight: float, delta: Rows,
        totals: Vector,
    ) -> None:  # fmt: skip
        scenes, classes = len(logits) // times, logits.shape[1]
        arguments = (logits, targets, float(positive_weight), float(tag_weight), delta, totals)
        sizes = (scenes, times, classes, pitch(logits))
        self._launch("losses.binary_cross_entropy", scenes * classes * WARP, *arguments, *sizes)

    def centroid_scores(self, x: Rows, centroids: Rows, euclidean: bool, scores: Rows) -> None:
        sizes = (*scores.shape, pitch(x), pitch(scores))
        self._launch("losses.centroid_scores", scores.size * WARP, x, centroids, euclidean, scores, *sizes)

    def centroid_gradient(
        self, x: Rows, centroids: Rows, euclidean: bool, scores: Rows, score_delta: Rows, delta: Rows, add: bool
    ) -> None:
        arguments = (x, centroids, euclidean, scores, score_delta, NEAREST, delta, add)
        self._launch("losses.centroid_gradient", len(x) * pitch(x), *arguments, *scores.shape, pitch(x), pitch(scores))

    def centre_loss(self, x: Rows, centroids: Rows, labels: Table, weight: float, delta: Rows, totals: Vector) -> None:
        arguments = (x, centroids, labels, float(weight), delta, totals)
        self._launch("losses.centre_loss", len(x) * WARP, *arguments, len(x), pitch(x))

    def move_centroids(self, x: Rows, labels: Table, rate: float, centroids: Rows) -> None:
        sizes = (len(x), len(centroids), pitch(x))
        self._launch("losses.move_centroids", len(centroids) * pitch(x), x, labels, float(rate), centroids, *sizes)
