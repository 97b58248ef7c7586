"""A layer that adds the output of other layers to their input."""

from dataclasses import dataclass

from aclib.backend.base import Array
from aclib.core.errors import AclibError
from aclib.core.typed import Json
from aclib.nnet.layers.layer import Layer, Pass, Signal, Site, Update, build_layers, stride_and_reach
from aclib.steps.onnx_graph import Graph, Value


@dataclass(frozen=True)
class ResidualOptions:
    layers: tuple[Json, ...]


class Residual(Layer[ResidualOptions]):
    kind = "residual"
    options_type = ResidualOptions

    def __init__(self, site: Site, options: ResidualOptions, inputs: Signal) -> None:
        super().__init__(site, options, inputs)
        self.children = build_layers(site, options.layers, inputs)
        self._inner = list(self.children.values())
        stride, self.reach = stride_and_reach(self._inner)
        if not self._inner or stride != 1 or self._inner[-1].outputs.width != inputs.width:
            raise AclibError("damaged: the layers within a residual layer must keep the shape of their input")
        self.outputs = Signal(inputs.width)

    def forward(self, x: Array, run: Pass) -> Array:
        change = x
        for layer in self._inner:
            change = layer.forward(change, run)
        y = self.buffers.get("y", *x.shape)
        self.backend.sequences.add(x, change, y)
        return y

    def backward(self, delta: Array, update: Update, is_first: bool) -> Array:
        # The inner layers may overwrite their gradient, so they get a copy.
        inner_delta = self.buffers.get("inner_delta", *delta.shape)
        self.backend.sequences.add(delta, self.buffers.get("zeros", *delta.shape), inner_delta)
        for layer in reversed(self._inner):
            inner_delta = layer.backward(inner_delta, update, is_first=False)
        self.backend.sequences.add(delta, inner_delta, delta)
        return delta

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        change = x
        for layer in self._inner:
            change = layer.to_onnx(graph, change)
        return graph("Add", x, change)
