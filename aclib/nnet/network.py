"""A network: its layers and head on a device, and its weights by name."""

import itertools
from collections.abc import Mapping

import numpy as np

from aclib.backend.base import Array, Backend
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.nnet.buffers import Buffers
from aclib.nnet.heads.head import Head, build_head
from aclib.nnet.layers.layer import LAYERS, Pass, Signal, Site, build_layers, stride_and_reach, with_children
from aclib.nnet.layout import Layout
from aclib.steps.onnx_graph import Graph, Value
from aclib.steps.step import saved_array

NORMALIZATION = ("input_mean", "input_scale")


class Network:
    def __init__(self, backend: Backend, width: int, layout: Layout, dropout: float = 0.0) -> None:
        self.backend = backend
        self.width = width
        self.layout = layout
        self.buffers = Buffers(backend)
        self.input_mean = backend.zeros(width, fp32=True)
        self.input_scale = backend.upload(np.ones(width))

        site = Site(backend, dropout)
        self.takes_images = bool(layout.layers) and LAYERS[layout.layers[0].get("kind")].takes_images
        inputs = Signal(width, channels=int(self.takes_images))
        self.body = build_layers(site, layout.layers, inputs)
        embeddings = list(self.body.values())[-1].outputs if self.body else inputs
        self.embedding_width = embeddings.width
        self.pools = any(layer.pools for layer in self.body.values())
        if embeddings.channels or self.pools != bool(layout.clip):
            raise AclibError("damaged: the network's layers do not end in a row for each frame or clip")
        # These run along time; in a network that pools, the rest have one row for the clip.
        self.sliding_layers = list(itertools.takewhile(lambda layer: not layer.pools, self.body.values()))
        self.stride, self.reach = stride_and_reach(self.sliding_layers)

        self._head = build_head(site, layout.head, embeddings, len(layout.classes)) if layout.head else None
        self.layers = with_children(self.body | (self._head.layers if self._head else {}))

    @property
    def head(self) -> Head:
        if self._head is None:
            raise AclibError("a stack of RBMs has no classes; train on it with nnet-train --init")
        return self._head

    def initialize(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        for layer in self.layers.values():
            layer.initialize(random)

    def inputs_for(self, sequences: Matrix) -> Array:
        """Normalise `(examples, frames, width)` and bring them to the device, as the first layer takes them."""
        if not self.takes_images:
            rows = self.buffers.get("rows", len(sequences) * sequences.shape[1], self.width)
            self.backend.dense.normalize(sequences.reshape(-1, self.width), self.input_mean, self.input_scale, rows)
            return rows
        mean, scale = map(self.backend.download, (self.input_mean, self.input_scale))
        images = self.buffers.get("images", *sequences.shape, 1)
        self.backend.write(images, ((sequences - mean) * scale)[..., None])
        return images

    def embed(self, x: Array, run: Pass) -> Array:
        """Run the layers below the head, and return `(rows, embedding_width)`."""
        for layer in self.body.values():
            x = layer.forward(x, run)
        return x

    def embed_in_onnx(self, graph: Graph, frames: Value) -> Value:
        """Add the operators of `inputs_for` and `embed`, for one example."""
        mean, scale = map(self.backend.download, (self.input_mean, self.input_scale))
        x = graph("Mul", graph("Sub", frames, mean), scale)
        if self.takes_images:
            x = graph("Unsqueeze", x, [0, 1])
        for layer in self.body.values():
            x = layer.to_onnx(graph, x)
        return x

    def weights(self) -> dict[str, Matrix]:
        return {name: self.backend.download(array) for name, array in self._arrays().items()}

    def head_array_names(self) -> set[str]:
        """Return the names of the arrays that depend on the classes."""
        layers = with_children(self.head.layers)
        return {f"{name}.{array}" for name in layers for array in layers[name].arrays()} | set(self.head.statistics)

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
            values = saved_array(weights, name, array.shape)
            if name in parameters:
                self.backend.assign(parameters[name], values)
            else:
                self.backend.write(array, values)

    def _arrays(self) -> dict[str, Array]:
        arrays = dict(zip(NORMALIZATION, (self.input_mean, self.input_scale), strict=True))
        for layer_name, layer in self.layers.items():
            arrays |= {f"{layer_name}.{name}": array for name, array in layer.arrays().items()}
        return arrays | (self._head.statistics if self._head else {})
