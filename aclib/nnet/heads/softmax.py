"""A linear layer and a softmax, optionally with a centroid loss as a regulariser."""

from dataclasses import dataclass

from aclib.backend.base import Array
from aclib.nnet.heads.centroid_loss import CentroidLoss, CentroidMetric
from aclib.nnet.heads.exclusive import ExclusiveHead
from aclib.nnet.heads.head import Lesson
from aclib.nnet.layers.dense import DenseOptions, Logits
from aclib.nnet.layers.layer import Pass, Signal, Site
from aclib.steps.onnx_graph import Graph, Value


@dataclass(frozen=True)
class SoftmaxOptions:
    centroid_loss: CentroidMetric | None = None


class SoftmaxHead(ExclusiveHead[SoftmaxOptions]):
    kind = "softmax"
    options_type = SoftmaxOptions

    def __init__(self, site: Site, options: SoftmaxOptions, inputs: Signal, classes: int) -> None:
        super().__init__(site, options, inputs, classes)
        self.output = Logits(site, DenseOptions(classes), inputs)
        self.layers = {"output": self.output}
        self._regulariser = None
        if options.centroid_loss:
            self._regulariser = CentroidLoss(self.backend, inputs.width, classes, options.centroid_loss)
            self.statistics = {"centroids": self._regulariser.centroids}

    def logits(self, embeddings: Array, run: Pass) -> Array:
        return self.output.forward(embeddings, run)

    def learn(self, embeddings: Array, lesson: Lesson) -> Array:
        logits = self.logits(embeddings, lesson.run)
        logit_delta = self.buffers.get("logit_delta", *logits.shape)
        smoothing = lesson.settings.label_smoothing
        self.backend.losses.cross_entropy(logits, lesson.targets, 1.0, logit_delta, lesson.losses, smoothing)
        delta = self.output.backward(logit_delta, lesson.update, lesson.is_first)
        if self._regulariser:
            self._regulariser.learn(embeddings, lesson, lesson.settings.centroid_weight, delta)
        return delta

    def logits_in_onnx(self, graph: Graph, embeddings: Value) -> Value:
        return self.output.to_onnx(graph, embeddings)
