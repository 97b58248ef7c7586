"""A head with no weights: it classifies by the distance to each class's centroid."""

from dataclasses import dataclass
from typing import Literal

from aclib.backend.base import Array
from aclib.nnet.heads.centroid_loss import CentroidLoss
from aclib.nnet.heads.exclusive import ExclusiveHead
from aclib.nnet.heads.head import Lesson
from aclib.nnet.layers.layer import Pass, Signal, Site
from aclib.steps.onnx_graph import Graph, Value


@dataclass(frozen=True)
class CentroidOptions:
    metric: Literal["l2", "inner"]


class CentroidHead(ExclusiveHead[CentroidOptions]):
    kind = "centroids"
    options_type = CentroidOptions

    def __init__(self, site: Site, options: CentroidOptions, inputs: Signal, classes: int) -> None:
        super().__init__(site, options, inputs, classes)
        self._loss = CentroidLoss(self.backend, inputs.width, classes, options.metric)
        self.statistics = {"centroids": self._loss.centroids}

    def logits(self, embeddings: Array, run: Pass) -> Array:
        return self._loss.scores(embeddings)

    def learn(self, embeddings: Array, lesson: Lesson) -> Array:
        return self._loss.learn(embeddings, lesson, weight=1.0, delta=None)

    def logits_in_onnx(self, graph: Graph, embeddings: Value) -> Value:
        centroids = self.backend.download(self._loss.centroids)
        if self.options.metric == "inner":
            return graph("MatMul", embeddings, centroids.T)
        away = graph("Sub", graph("Unsqueeze", embeddings, [1]), centroids)
        return graph("Neg", graph("ReduceL2", away, axes=[2], keepdims=0))
