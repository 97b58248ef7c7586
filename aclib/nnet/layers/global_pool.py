"""The layer that turns a whole clip into one row."""

from dataclasses import dataclass

import numpy as np

from aclib.backend.base import Array
from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.nnet.layers.layer import Layer, Origin, Pass, Signal, Site, Update
from aclib.steps.onnx_graph import Graph, Value

LAYER_SEED = limits.LAYERS  # a network pools once, so one number past the dense layers' will do


@dataclass(frozen=True)
class GlobalPoolOptions:
    peaks: bool = False
    dropout: bool = False


class GlobalPool(Layer[GlobalPoolOptions]):
    """Each channel's mean; with `peaks`, plus the largest over time of its means over frequency."""

    kind = "global-pool"
    options_type = GlobalPoolOptions
    takes_images = True
    pools = True

    def __init__(self, site: Site, options: GlobalPoolOptions, inputs: Signal) -> None:
        super().__init__(site, options, inputs)
        self.outputs = Signal(inputs.channels, origin=Origin.POOLING)
        self._keep = 1 - site.dropout if options.dropout else 1.0
        self._input_shape: tuple[int, ...] = ()
        self._run = Pass(0)

    def forward(self, x: Array, run: Pass) -> Array:
        self._input_shape, self._run = x.shape, run
        y = self._rows("y", len(x))
        self.backend.conv.average(x, 0, x.shape[1], y)
        self._add_peaks(x, 0, x.shape[1], y)
        self._drop(y)
        return y

    def mean_and_peak(self, x: Array, first: int, last: int) -> tuple[Matrix, Matrix]:
        """Return both terms for some of the times, on the host. Without `peaks`, the second is zero."""
        y = self._rows("y", len(x))
        self.backend.conv.average(x, first, last, y)
        mean = self.backend.download(y)
        self.backend.write(y, np.zeros(y.shape))
        self._add_peaks(x, first, last, y)
        return mean, self.backend.download(y)

    def backward(self, delta: Array, update: Update, is_first: bool) -> Array:
        input_delta = self.buffers.get("input_delta", *self._input_shape)
        self._drop(delta)
        self.backend.conv.average_gradient(delta, input_delta)
        if self.options.peaks:
            self.backend.conv.add_peak_gradient(delta, self._rows("winners", len(delta), fp32=True), input_delta)
        return input_delta

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        mean = graph("Flatten", graph("GlobalAveragePool", x))
        if not self.options.peaks:
            return mean
        by_time = graph("ReduceMean", x, axes=[3], keepdims=0)
        return graph("Add", mean, graph("ReduceMax", by_time, axes=[2], keepdims=0))

    def _rows(self, name: str, count: int, fp32: bool = False) -> Array:
        return self.buffers.get(name, count, self.outputs.width, fp32=fp32)

    def _add_peaks(self, x: Array, first: int, last: int, y: Array) -> None:
        if self.options.peaks:
            self.backend.conv.add_peak(x, first, last, y, self._rows("winners", len(x), fp32=True))

    def _drop(self, values: Array) -> None:
        if self._run.clock and self._keep < 1:
            self.backend.dense.dropout(values, self._keep, self._run.clock, LAYER_SEED)
