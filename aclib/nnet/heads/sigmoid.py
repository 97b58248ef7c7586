"""A sigmoid for each class and frame, so that any number of classes may sound at once."""

from dataclasses import dataclass

import numpy as np

from aclib.backend.base import Array
from aclib.core.arrays import Indices, Matrix
from aclib.corpus.selection import Selection
from aclib.nnet.heads.head import Head, Lesson, Metric
from aclib.nnet.layers.dense import DenseOptions, Logits
from aclib.nnet.layers.layer import Pass, Signal, Site
from aclib.steps.onnx_graph import Graph, Value

STARTING_BIAS = -4.0  # most classes are absent most of the time
POSITIVE_WEIGHT = 3.0
TAG_WEIGHT = 1.0


@dataclass(frozen=True)
class SigmoidOptions:
    pass


class RareLogits(Logits):
    def initialize(self, random: "np.random.Generator") -> None:
        super().initialize(random)
        self.backend.assign(self.bias, np.full(self.options.units, STARTING_BIAS))


class SigmoidHead(Head[SigmoidOptions]):
    """Its targets are those of `SceneOps.gather_scenes`: `(rows, classes)`."""

    kind = "sigmoid"
    options_type = SigmoidOptions
    decision_rule = "each-class"

    def __init__(self, site: Site, options: SigmoidOptions, inputs: Signal, classes: int) -> None:
        super().__init__(site, options, inputs, classes)
        self.output = RareLogits(site, DenseOptions(classes), inputs)
        self.layers = {"output": self.output}

    def logits(self, embeddings: Array, run: Pass) -> Array:
        return self.output.forward(embeddings, run)

    def learn(self, embeddings: Array, lesson: Lesson) -> Array:
        logits = self.logits(embeddings, lesson.run)
        delta = self.buffers.get("logit_delta", *logits.shape)
        times = len(logits) // lesson.run.examples
        self.backend.losses.binary_cross_entropy(
            logits, lesson.targets, times, POSITIVE_WEIGHT, TAG_WEIGHT, delta, lesson.losses
        )
        return self.output.backward(delta, lesson.update, lesson.is_first)

    def log_posteriors(self, logits: Array, temperature: float) -> Matrix:
        scaled = self.backend.download(logits) / np.float32(temperature)
        return np.minimum(scaled, 0) - np.log1p(np.exp(-np.abs(scaled)))

    def metric(self, data: Selection, rows: Indices, by_recall: bool) -> Metric:
        from aclib.nnet.heads.average_precision import AveragePrecision

        return AveragePrecision(self.backend, data, rows)

    def to_onnx(self, graph: Graph, embeddings: Value, temperature: float) -> Value:
        return graph("Neg", graph("Softplus", graph("Div", self.output.to_onnx(graph, embeddings), -temperature)))
