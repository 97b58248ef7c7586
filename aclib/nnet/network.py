"""A network: its layers on a device, and its weights by name."""

import math
from collections.abc import Mapping

import numpy as np

from aclib.backend.base import Array, Backend, Clock
from aclib.backend.ops.dense import Activation
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.nnet.centroids import Centroids
from aclib.nnet.conv import ConvBlock, GlobalPool
from aclib.nnet.layers import Buffers, Dense, Layer
from aclib.nnet.shape import Shape

NORMALIZATION = ("input_mean", "input_scale")
CLASS_ARRAYS = ("output.weights", "output.bias", "centroids")


class Network:
    """Convolutional blocks and their pooling, if any; dense layers; then a softmax layer, centroids, or both."""

    def __init__(self, backend: Backend, width: int, shape: Shape, dropout: float = 0.0) -> None:
        self.backend, self.width, self.shape = backend, width, shape
        self.buffers = Buffers(backend)
        self.input_mean, self.input_scale = backend.zeros(width, fp32=True), backend.upload(np.ones(width))

        pools = shape.pools(width)
        self.stride = math.prod(pools)
        self.blocks: dict[str, Layer] = {
            f"block{number}": ConvBlock(backend, *sizes)
            for number, sizes in enumerate(zip((1, *shape.channels), shape.channels, pools, strict=False))
        }
        self.pool = GlobalPool(backend, shape.peaks, keep=1 - dropout if shape.peaks else 1)
        width = shape.channels[-1] if shape.channels else width

        self.dense: dict[str, Layer] = {}
        activation, follows_sigmoid = Activation[shape.activation.upper()], False
        for number, size in enumerate(shape.hidden):
            self.dense[f"hidden{number}"] = Dense(
                backend, width, size, activation, keep=1 - dropout, layer_seed=number, follows_sigmoid=follows_sigmoid
            )
            width, follows_sigmoid = size, activation == Activation.SIGMOID
        if shape.embedding:
            self.dense["embedding"] = Dense(
                backend, width, shape.embedding, Activation.LINEAR, follows_sigmoid=follows_sigmoid
            )
            width, follows_sigmoid = shape.embedding, False
        self.embedding_width = width
        self.body = self.blocks | ({"pool": self.pool} if self.blocks else {}) | self.dense

        classes = len(shape.classes)
        self.centroids = Centroids(backend, width, classes, shape.centroid_loss) if shape.centroid_loss else None
        self.output: Dense | None = None
        if classes and not shape.centroids_only:
            self.output = Dense(
                backend, width, classes, Activation.LINEAR, gives_logits=True, follows_sigmoid=follows_sigmoid,
                starts_small=bool(self.blocks) and not shape.hidden,
            )  # fmt: skip
        self.layers = self.body | ({"output": self.output} if self.output else {})

    def initialize(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        for layer in self.layers.values():
            layer.initialize(random)

    def normalize(self, frames: Matrix) -> Array:
        inputs = self.buffers.get("inputs", *frames.shape)
        self.backend.dense.normalize(frames, self.input_mean, self.input_scale, inputs)
        return inputs

    def embed(self, x: Array, clock: Clock | None = None) -> Array:
        for layer in self.body.values():
            x = layer.forward(x, clock)
        return x

    def logits(self, embeddings: Array) -> Array:
        if self.output:
            return self.output.forward(embeddings, None)
        assert self.centroids
        return self.centroids.scores(embeddings)

    def log_posteriors(self, embeddings: Array) -> Matrix:
        logits = self.logits(embeddings)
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
        return arrays | ({"centroids": self.centroids.means} if self.centroids else {})
