"""What heads share whose classes exclude each other: the softmax, and accuracy as their metric."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from aclib.backend.base import Array, Backend
from aclib.backend.cpu.losses import CpuLosses
from aclib.core.arrays import Indices, Matrix
from aclib.nnet.heads.head import Head, Metric, Options
from aclib.steps.onnx_graph import Graph, Value

if TYPE_CHECKING:
    from aclib.corpus.selection import Selection


class Accuracy(Metric):
    """The share of rows whose best class is right, or `by_recall` the mean of that over the classes."""

    def __init__(self, backend: Backend, truth: Indices, by_recall: bool) -> None:
        self._backend = backend
        self._truth = truth
        self._by_recall = by_recall
        self._answers = backend.zeros(len(truth), fp32=True)  # they gather on the device, which then never waits
        self._count = 0

    def add(self, logits: Array) -> None:
        self._backend.losses.best_classes(logits, self._answers[self._count : self._count + len(logits)])
        self._count += len(logits)

    def result(self) -> float:
        is_right = self._backend.download(self._answers) == self._truth
        return mean_recall(self._truth, is_right) if self._by_recall else 100 * float(is_right.mean())


def mean_recall(truth: np.ndarray, is_right: np.ndarray) -> float:
    """Return the mean over the classes that occur, in percent."""
    counts = np.bincount(truth)
    return 100 * float(np.mean(np.bincount(truth, is_right)[counts > 0] / counts[counts > 0]))


class ExclusiveHead(Head[Options]):
    """Its targets are one class number for each row."""

    decision_rule = "one-class"

    def log_posteriors(self, logits: Array, temperature: float) -> Matrix:
        self.backend.losses.log_softmax(logits)
        logs = self.backend.download(logits)
        if temperature != 1:
            logs /= np.float32(temperature)
            CpuLosses().log_softmax(logs)
        return logs

    def metric(self, data: "Selection", rows: Indices, by_recall: bool) -> Metric:
        return Accuracy(self.backend, np.repeat(data.class_numbers, rows), by_recall)

    def to_onnx(self, graph: Graph, embeddings: Value, temperature: float) -> Value:
        return graph("LogSoftmax", graph("Div", self.logits_in_onnx(graph, embeddings), temperature), axis=1)

    @abstractmethod
    def logits_in_onnx(self, graph: Graph, embeddings: Value) -> Value: ...
