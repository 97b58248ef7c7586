"""What every layer has, and the fully connected one."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from aclib.backend.base import Array, Backend, Clock, Parameter
from aclib.backend.ops.dense import Activation


class Buffers:
    """Work space that is allocated once, since a captured step may not allocate."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._arrays: dict[str, Array] = {}

    def get(self, name: str, rows: int, *rest: int, fp32: bool = False) -> Array:
        array = self._arrays.get(name)
        if array is None or array.shape[1:] != rest or len(array) < rows:
            self._arrays.pop(name, None)
            del array
            array = self._arrays[name] = self._backend.zeros(rows, *rest, fp32=fp32)
        return array[:rows]


class Layer(ABC):
    def __init__(self, backend: Backend) -> None:
        self.backend, self.buffers = backend, Buffers(backend)
        self.parameters: dict[str, Parameter] = {}
        self.statistics: dict[str, Array] = {}  # saved with the model, but not trained by gradient

    @abstractmethod
    def forward(self, x: Array, clock: Clock | None) -> Array:
        """With a clock the layer is training."""

    @abstractmethod
    def backward(self, delta: Array, update: Callable[["Layer"], None], is_first: bool) -> Array:
        """Find the parameters' gradients, call `update`, and return the input's gradient unless `is_first`."""

    def initialize(self, random: "np.random.Generator") -> None:  # noqa: B027
        """Draw starting weights, if the layer has any."""


class Dense(Layer):
    def __init__(
        self, backend: Backend, inputs: int, outputs: int, activation: Activation, *,
        keep: float = 1.0, layer_seed: int = 0, gives_logits: bool = False, follows_sigmoid: bool = False,
        starts_small: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(backend)
        self.weights = backend.parameter(outputs, inputs, in_products=True)
        self.bias = backend.parameter(outputs)
        self.parameters = {"weights": self.weights, "bias": self.bias}
        self.activation, self._keep, self._layer_seed, self._gives_logits = activation, keep, layer_seed, gives_logits
        self._follows_sigmoid, self._starts_small = follows_sigmoid, starts_small
        self.x: Array = None
        self._y: Array = None

    def forward(self, x: Array, clock: Clock | None) -> Array:
        y = self.buffers.get("y", len(x), len(self.bias.value), fp32=self._gives_logits)
        operands = (x, self.weights.operand, self.bias.value, self.activation)
        if clock and self._keep < 1:
            self.backend.dense.affine_dropout(*operands, self._keep, clock, self._layer_seed, y)
        else:
            self.backend.dense.affine(*operands, y)
        self.x, self._y = x, y
        return y

    def backward(self, delta: Array, update: Callable[[Layer], None], is_first: bool) -> Array:
        dense, input_delta = self.backend.dense, None
        dense.activation_gradient(delta, self._y, self.activation, self._keep, self.bias.gradient)
        if not is_first:
            input_delta = self.buffers.get("input_delta", *self.x.shape)
            dense.input_gradient(delta, self.weights.operand, input_delta)
        with self.backend.on_side_stream():
            dense.weight_gradient(delta, self.x, self.weights.gradient)
            update(self)
        return input_delta

    def initialize(self, random: "np.random.Generator") -> None:
        outputs, inputs = self.weights.value.shape
        deviation = np.sqrt(2 / (inputs if self.activation == Activation.RELU else inputs + outputs))
        if self._starts_small:
            deviation = np.sqrt(1 / (3 * inputs))  # pooled peaks are large, and would give a confident first guess
        weights = random.standard_normal((outputs, inputs), np.float32) * np.float32(deviation)
        if self._follows_sigmoid:
            # A sigmoid has a quarter of the slope, and outputs near one half, which the bias cancels.
            weights *= 4
            self.backend.assign(self.bias, -0.5 * weights.sum(axis=1))
        self.backend.assign(self.weights, weights)
