"""A network: its shape, its layers on a device, and its weights by name."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from aclib import limits
from aclib.backend.base import Array, Backend, Clock
from aclib.backend.ops.dense import Activation
from aclib.errors import AclibError
from aclib.io.records import Matrix
from aclib.nnet.layers import Buffers, Dense, Layer

NORMALIZATION = ("input_mean", "input_scale")


@dataclass(frozen=True)
class Shape:
    hidden: tuple[int, ...]
    activation: str
    classes: tuple[str, ...]  # none for a stack of RBMs

    def __post_init__(self) -> None:
        limits.check("the number of layers", len(self.hidden), limits.LAYERS)
        limits.check("the width of a layer", max(self.hidden, default=0), limits.LAYER_WIDTH)

    def options(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Shape":
        values = {field.name: options[field.name] for field in fields(cls)}
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in values.items()})


class Network:
    def __init__(self, backend: Backend, width: int, shape: Shape, dropout: float = 0.0) -> None:
        self.backend, self.width, self.shape = backend, width, shape
        self.buffers = Buffers(backend)
        self.input_mean, self.input_scale = backend.zeros(width, exact=True), backend.upload(np.ones(width))
        self.body: dict[str, Layer] = {}
        activation = Activation[shape.activation.upper()]
        for number, size in enumerate(shape.hidden):
            self.body[f"hidden{number}"] = Dense(backend, width, size, activation, keep=1 - dropout, salt=number)
            width = size
        self.embedding_width = width
        self.head: dict[str, Layer] = {}
        if shape.classes:
            self.head["output"] = Dense(backend, width, len(shape.classes), Activation.LINEAR, gives_logits=True)

    @property
    def layers(self) -> dict[str, Layer]:
        return self.body | self.head

    def initialize(self, seed: int) -> None:
        random, follows_sigmoid = np.random.default_rng(seed), False
        for layer in self.layers.values():
            if isinstance(layer, Dense):
                layer.initialize(random, follows_sigmoid)
                follows_sigmoid = layer.activation == Activation.SIGMOID

    def normalize(self, frames: Matrix) -> Array:
        inputs = self.buffers.get("inputs", *frames.shape)
        self.backend.dense.normalize(frames, self.input_mean, self.input_scale, inputs)
        return inputs

    def embed(self, x: Array, clock: Clock | None = None) -> Array:
        for layer in self.body.values():
            x = layer.forward(x, clock)
        return x

    def log_posteriors(self, embeddings: Array) -> Matrix:
        logits = self.head["output"].forward(embeddings, None)
        self.backend.losses.log_softmax(logits)
        return self.backend.download(logits)

    def weights(self) -> dict[str, Matrix]:
        return {name: self.backend.download(array) for name, array in self._arrays().items()}

    def load(self, weights: Mapping[str, Matrix], partly: bool = False) -> None:
        """Take every array from `weights`; if `partly`, those that it has."""
        parameters = {
            f"{layer_name}.{name}": parameter
            for layer_name, layer in self.layers.items()
            for name, parameter in layer.parameters.items()
        }
        for name, array in self._arrays().items():
            if partly and name not in weights:
                continue
            if name not in weights or weights[name].shape != array.shape:
                raise AclibError(f"damaged: the network's {name} is missing or has the wrong size")
            if name in parameters:
                self.backend.assign(parameters[name], weights[name])
            else:
                self.backend.write(array, weights[name])

    def _arrays(self) -> dict[str, Array]:
        arrays = dict(zip(NORMALIZATION, (self.input_mean, self.input_scale), strict=True))
        for layer_name, layer in self.layers.items():
            own = {name: parameter.value for name, parameter in layer.parameters.items()} | layer.statistics
            arrays |= {f"{layer_name}.{name}": array for name, array in own.items()}
        return arrays
