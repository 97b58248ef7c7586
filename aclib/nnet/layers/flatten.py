"""From images to sequences: each time's bands and channels become one row."""

from dataclasses import dataclass

from aclib.backend.base import Array
from aclib.nnet.layers.layer import Layer, Pass, Signal, Site, Update
from aclib.steps.onnx_graph import Graph, Value


@dataclass(frozen=True)
class FlattenOptions:
    pass


class Flatten(Layer[FlattenOptions]):
    kind = "flatten"
    options_type = FlattenOptions
    takes_images = True

    def __init__(self, site: Site, options: FlattenOptions, inputs: Signal) -> None:
        super().__init__(site, options, inputs)
        self.outputs = Signal(inputs.width * inputs.channels)
        self._input_shape: tuple[int, ...] = ()

    def forward(self, x: Array, run: Pass) -> Array:
        self._input_shape = x.shape
        y = self.buffers.get("y", len(x) * x.shape[1], self.outputs.width)
        self.backend.sequences.images_to_rows(x, y)
        return y

    def backward(self, delta: Array, update: Update, is_first: bool) -> Array:
        input_delta = self.buffers.get("input_delta", *self._input_shape)
        self.backend.sequences.rows_to_images(delta, input_delta)
        return input_delta

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        return graph("Reshape", graph("Transpose", x, perm=[0, 2, 3, 1]), [-1, self.outputs.width])
