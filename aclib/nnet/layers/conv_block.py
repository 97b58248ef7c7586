"""The CNN's block: batch norm, a 3 x 3 convolution, PReLU and max pooling."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from aclib.backend.base import Array
from aclib.backend.ops.conv import CHANNEL_GROUP, MOST_CHANNELS, NORM_EPSILON, BlockWeights, Pooling
from aclib.core import limits
from aclib.core.errors import AclibError
from aclib.nnet.layers.layer import Layer, Pass, Signal, Site, Update
from aclib.steps.onnx_graph import Graph, Value

FIRST_SLOPE = 0.25


@dataclass(frozen=True)
class ConvBlockOptions:
    channels: int
    time_pool: Literal[1, 2] = 2
    frequency_pool: Literal[1, 2] = 2

    def __post_init__(self) -> None:
        limits.check_size("the channels of a block", self.channels, MOST_CHANNELS)
        if self.channels % CHANNEL_GROUP:
            raise AclibError(f"each block's channels must be a multiple of {CHANNEL_GROUP}")


class ConvBlock(Layer[ConvBlockOptions]):
    kind = "conv-block"
    options_type = ConvBlockOptions
    takes_images = True
    reach = 1

    def __init__(self, site: Site, options: ConvBlockOptions, inputs: Signal) -> None:
        super().__init__(site, options, inputs)
        backend = self.backend
        self.stride = options.time_pool
        self.outputs = Signal(inputs.width // options.frequency_pool, options.channels)
        if not self.outputs.width:
            raise AclibError("damaged: a block pools its only band")
        self.parameters = {
            "gain": backend.parameter(inputs.channels),
            "shift": backend.parameter(inputs.channels),
            "weights": backend.parameter(options.channels, 3, 3, inputs.channels, in_products=inputs.channels > 1),
            "bias": backend.parameter(options.channels),
            "slopes": backend.parameter(options.channels),
        }
        self.statistics = {
            "running_mean": backend.zeros(inputs.channels, fp32=True),
            "running_variance": backend.upload(np.ones(inputs.channels)),
        }
        self._pooling = Pooling(options.time_pool, options.frequency_pool)
        self._ops = backend.conv.block(BlockWeights(**self.parameters, **self.statistics), self._pooling)
        self._x: Array = None
        self._y: Array = None

    def initialize(self, random: "np.random.Generator") -> None:
        self.backend.assign(self.parameters["gain"], np.ones(self.inputs.channels))
        self.backend.assign(self.parameters["slopes"], np.full(self.options.channels, FIRST_SLOPE))
        # Small weights, as in PyTorch: batch norm undoes their scale, and Adam then moves them relatively faster.
        bound = 1 / np.sqrt(9 * self.inputs.channels)
        for name in ("weights", "bias"):
            parameter = self.parameters[name]
            self.backend.assign(parameter, random.uniform(-bound, bound, parameter.value.shape))

    def forward(self, x: Array, run: Pass) -> Array:
        y = self.buffers.get("y", len(x), x.shape[1] // self.stride, self.outputs.width, self.outputs.channels)
        self._ops.forward(x, run.clock is not None, y)
        self._x, self._y = x, y
        return y

    def backward(self, delta: Array, update: Update, is_first: bool) -> Array:
        # The batch norm's own gradients need the input's, unless there is only one channel.
        input_delta = None if self.inputs.channels == 1 else self.buffers.get("input_delta", *self._x.shape)
        self._ops.backward(self._x, self._y, delta, input_delta)
        with self.backend.on_side_stream():
            update(self)
        return input_delta

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        arrays = self.host_arrays()
        norm = (arrays[name] for name in ("gain", "shift", "running_mean", "running_variance"))
        x = graph("BatchNormalization", x, *norm, epsilon=NORM_EPSILON)
        x = graph("Conv", x, arrays["weights"].transpose(0, 3, 1, 2), arrays["bias"], pads=[1] * 4)
        x = graph("PRelu", x, arrays["slopes"][:, None, None])
        return graph("MaxPool", x, kernel_shape=list(self._pooling), strides=list(self._pooling))
