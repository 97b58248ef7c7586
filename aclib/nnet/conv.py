"""The CNN's layers."""

from collections.abc import Callable

import numpy as np

from aclib.backend.base import Array, Backend, Clock
from aclib.backend.ops.conv import BlockWeights, Pooling
from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.nnet.layers import Layer

FIRST_SLOPE = 0.25
POOL_LAYER_SEED = limits.LAYERS  # hidden layers take their numbers


class ConvBlock(Layer):
    """Batch norm, a 3 x 3 convolution, PReLU and max pooling."""

    def __init__(self, backend: Backend, inputs: int, outputs: int, pool: int) -> None:
        super().__init__(backend)
        self.parameters = {
            "gain": backend.parameter(inputs),
            "shift": backend.parameter(inputs),
            "weights": backend.parameter(outputs, 3, 3, inputs, in_products=inputs > 1),
            "bias": backend.parameter(outputs),
            "slopes": backend.parameter(outputs),
        }
        self.statistics = {
            "running_mean": backend.zeros(inputs, fp32=True),
            "running_variance": backend.upload(np.ones(inputs)),
        }
        self._ops = backend.conv.block(BlockWeights(**self.parameters, **self.statistics), Pooling(pool, pool))
        self._x: Array = None
        self._y: Array = None

    def forward(self, x: Array, clock: Clock | None) -> Array:
        batch, height, width, _ = x.shape
        y = self.buffers.get("y", batch, height // self._ops.pool, width // self._ops.pool, self._ops.outputs)
        self._ops.forward(x, clock is not None, y)
        self._x, self._y = x, y
        return y

    def backward(self, delta: Array, update: Callable[[Layer], None], is_first: bool) -> Array:
        input_delta = None if self._ops.inputs == 1 else self.buffers.get("input_delta", *self._x.shape)
        self._ops.backward(self._x, self._y, delta, input_delta)
        with self.backend.on_side_stream():
            update(self)
        return input_delta

    def initialize(self, random: "np.random.Generator") -> None:
        self.backend.assign(self.parameters["gain"], np.ones(self._ops.inputs))
        self.backend.assign(self.parameters["slopes"], np.full(self._ops.outputs, FIRST_SLOPE))
        # Small weights, as in PyTorch: batch norm undoes their scale, and Adam then moves them relatively faster.
        bound = 1 / np.sqrt(9 * self._ops.inputs)
        for name in ("weights", "bias"):
            self.backend.assign(self.parameters[name], random.uniform(-bound, bound, self.parameters[name].value.shape))


class GlobalPool(Layer):
    """Each channel's mean, with `peaks` plus its largest mean over frequency; then dropout."""

    def __init__(self, backend: Backend, peaks: bool, keep: float) -> None:
        super().__init__(backend)
        self._peaks, self._keep = peaks, keep
        self._shape: tuple[int, ...] = ()
        self._clock: Clock | None = None

    def forward(self, x: Array, clock: Clock | None) -> Array:
        self._shape, self._clock = x.shape, clock
        y = self._vectors("y")
        self.backend.conv.average(x, 0, x.shape[1], y)
        if self._peaks:
            self.backend.conv.add_peak(x, 0, x.shape[1], y, self._vectors("winners", fp32=True))
        self._drop(y)
        return y

    def parts(self, x: Array, first: int, last: int) -> tuple[Matrix, Matrix]:
        """The mean and the peak over some of the times, on the host. Without `peaks`, the peak is zero."""
        self._shape = x.shape
        y = self._vectors("y")
        self.backend.conv.average(x, first, last, y)
        mean = self.backend.download(y)
        self.backend.write(y, np.zeros(y.shape))
        if self._peaks:
            self.backend.conv.add_peak(x, first, last, y, self._vectors("winners", fp32=True))
        return mean, self.backend.download(y)

    def backward(self, delta: Array, update: Callable[[Layer], None], is_first: bool) -> Array:
        input_delta = self.buffers.get("input_delta", *self._shape)
        self._drop(delta)
        self.backend.conv.average_gradient(delta, input_delta)
        if self._peaks:
            self.backend.conv.add_peak_gradient(delta, self._vectors("winners", fp32=True), input_delta)
        return input_delta

    def _vectors(self, name: str, fp32: bool = False) -> Array:
        return self.buffers.get(name, self._shape[0], self._shape[3], fp32=fp32)

    def _drop(self, values: Array) -> None:
        if self._clock and self._keep < 1:
            self.backend.dense.dropout(values, self._keep, self._clock, POOL_LAYER_SEED)
