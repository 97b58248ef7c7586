"""The fully connected layer."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from aclib.backend.base import Array
from aclib.backend.ops.dense import Activation
from aclib.core import limits
from aclib.nnet.layers.layer import Layer, Origin, Pass, Signal, Site, Update
from aclib.steps.onnx_graph import Graph, Value


@dataclass(frozen=True)
class DenseOptions:
    units: int
    activation: Literal["linear", "relu", "sigmoid"] = "linear"
    dropout: bool = False

    def __post_init__(self) -> None:
        limits.check_size("the width of a layer", self.units, limits.LAYER_WIDTH)


class Dense(Layer[DenseOptions]):
    kind = "dense"
    options_type = DenseOptions
    gives_fp32 = False  # whatever the working precision

    def __init__(self, site: Site, options: DenseOptions, inputs: Signal) -> None:
        super().__init__(site, options, inputs)
        self.activation = Activation[options.activation.upper()]
        self.outputs = Signal(options.units, origin=self._origin())
        self.weights = self.backend.parameter(options.units, inputs.width, in_products=True)
        self.bias = self.backend.parameter(options.units)
        self.parameters = {"weights": self.weights, "bias": self.bias}
        self._keep = 1 - site.dropout if options.dropout else 1.0
        self._layer_seed = next(site.layer_seeds)
        self.x: Array = None
        self.y: Array = None

    def initialize(self, random: "np.random.Generator") -> None:
        shape = self.weights.value.shape
        weights = random.standard_normal(shape, np.float32) * np.float32(self._starting_deviation())
        if self.inputs.origin == Origin.SIGMOID:
            # A sigmoid has a quarter of the slope, and outputs near one half, which the bias cancels.
            weights *= 4
            self.backend.assign(self.bias, -0.5 * weights.sum(axis=1))
        self.backend.assign(self.weights, weights)

    def forward(self, x: Array, run: Pass) -> Array:
        y = self.buffers.get("y", len(x), self.options.units, fp32=self.gives_fp32)
        operands = (x, self.weights.operand, self.bias.value, self.activation)
        if run.clock and self._keep < 1:
            self.backend.dense.affine_dropout(*operands, self._keep, run.clock, self._layer_seed, y)
        else:
            self.backend.dense.affine(*operands, y)
        self.x, self.y = x, y
        return y

    def backward(self, delta: Array, update: Update, is_first: bool) -> Array:
        dense = self.backend.dense
        dense.activation_gradient(delta, self.y, self.activation, self._keep, self.bias.gradient)
        input_delta = None
        if not is_first:
            input_delta = self.buffers.get("input_delta", *self.x.shape)
            dense.input_gradient(delta, self.weights.operand, input_delta)
        with self.backend.on_side_stream():
            dense.weight_gradient(delta, self.x, self.weights.gradient)
            update(self)
        return input_delta

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        arrays = self.host_arrays()
        y = graph("Gemm", x, arrays["weights"], arrays["bias"], transB=1)
        return y if self.activation == Activation.LINEAR else graph(self.options.activation.capitalize(), y)

    def _starting_deviation(self) -> float:
        """He's rule before a ReLU, and otherwise Glorot's."""
        if self.activation == Activation.RELU:
            return np.sqrt(2 / self.inputs.width)
        return np.sqrt(2 / (self.inputs.width + self.options.units))

    def _origin(self) -> Origin:
        if self.activation == Activation.SIGMOID:
            return Origin.SIGMOID
        keeps_scale = self.activation == Activation.LINEAR and self.inputs.origin == Origin.POOLING
        return Origin.POOLING if keeps_scale else Origin.OTHER


class Logits(Dense):
    """A head's linear layer, with a unit for each class."""

    gives_fp32 = True

    def _starting_deviation(self) -> float:
        if self.inputs.origin == Origin.POOLING:
            return np.sqrt(1 / (3 * self.inputs.width))  # pooled peaks are large, and would give a confident guess
        return super()._starting_deviation()
