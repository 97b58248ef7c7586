"""Batch norm over rows, followed by ReLU."""

from dataclasses import dataclass

import numpy as np

from aclib.backend.base import Array
from aclib.backend.ops.conv import NORM_EPSILON
from aclib.backend.ops.sequences import NormWeights
from aclib.nnet.layers.layer import Layer, Pass, Signal, Site, Update
from aclib.steps.onnx_graph import Graph, Value


@dataclass(frozen=True)
class NormReluOptions:
    pass


class NormRelu(Layer[NormReluOptions]):
    kind = "norm-relu"
    options_type = NormReluOptions

    def __init__(self, site: Site, options: NormReluOptions, inputs: Signal) -> None:
        super().__init__(site, options, inputs)
        backend = self.backend
        self.outputs = Signal(inputs.width)
        self.parameters = {"gain": backend.parameter(inputs.width), "shift": backend.parameter(inputs.width)}
        self.statistics = {
            "running_mean": backend.zeros(inputs.width, fp32=True),
            "running_variance": backend.upload(np.ones(inputs.width)),
        }
        self._ops = backend.sequences.norm(NormWeights(**self.parameters, **self.statistics))
        self._x: Array = None
        self._y: Array = None

    def initialize(self, random: "np.random.Generator") -> None:
        self.backend.assign(self.parameters["gain"], np.ones(self.inputs.width))

    def forward(self, x: Array, run: Pass) -> Array:
        y = self.buffers.get("y", *x.shape)
        self._ops.forward(x, run.clock is not None, y)
        self._x, self._y = x, y
        return y

    def backward(self, delta: Array, update: Update, is_first: bool) -> Array:
        self._ops.backward(self._x, self._y, delta, delta)
        with self.backend.on_side_stream():
            update(self)
        return delta

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        arrays = self.host_arrays()
        norm = (arrays[name] for name in ("gain", "shift", "running_mean", "running_variance"))
        return graph("Relu", graph("BatchNormalization", x, *norm, epsilon=NORM_EPSILON))
