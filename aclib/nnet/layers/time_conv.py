"""A convolution over three times, which is a dense layer on each row beside two of its neighbours."""

from dataclasses import dataclass

from aclib.backend.base import Array
from aclib.backend.ops.sequences import SPLICED_TIMES
from aclib.core import limits
from aclib.nnet.layers.dense import Dense, DenseOptions
from aclib.nnet.layers.layer import Layer, Pass, Signal, Site, Update
from aclib.steps.onnx_graph import Graph, Value


@dataclass(frozen=True)
class TimeConvOptions:
    units: int
    dilation: int = 1  # the distance to each neighbour
    dropout: bool = False

    def __post_init__(self) -> None:
        limits.check_size("the dilation", self.dilation, limits.CONTEXT_FRAMES)


class TimeConv(Layer[TimeConvOptions]):
    kind = "time-conv"
    options_type = TimeConvOptions

    def __init__(self, site: Site, options: TimeConvOptions, inputs: Signal) -> None:
        super().__init__(site, options, inputs)
        self.reach = options.dilation
        self._dense = Dense(site, DenseOptions(options.units), Signal(SPLICED_TIMES * inputs.width))
        self.children = {"dense": self._dense}
        self.outputs = self._dense.outputs
        self._keep = 1 - site.dropout if options.dropout else 1.0
        self._layer_seed = next(site.layer_seeds)
        self._run = Pass(0)

    def forward(self, x: Array, run: Pass) -> Array:
        self._run = run
        spliced = self.buffers.get("spliced", len(x), self._dense.inputs.width)
        self.backend.sequences.splice_times(x, len(x) // run.examples, self.options.dilation, spliced)
        y = self._dense.forward(spliced, run)
        self._drop(y)
        return y

    def backward(self, delta: Array, update: Update, is_first: bool) -> Array:
        self._drop(delta)
        spliced_delta = self._dense.backward(delta, update, is_first)
        if is_first:
            return None
        input_delta = self.buffers.get("input_delta", len(delta), self.inputs.width)
        times = len(delta) // self._run.examples
        self.backend.sequences.splice_times_gradient(spliced_delta, times, self.options.dilation, input_delta)
        return input_delta

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        dilation = self.options.dilation
        padded = graph("Pad", x, [dilation, 0, dilation, 0])
        earlier = graph("Slice", padded, [0], [-2 * dilation], [0])
        later = graph("Slice", padded, [2 * dilation], [limits.UTTERANCE_VALUES], [0])
        return self._dense.to_onnx(graph, graph("Concat", earlier, x, later, axis=1))

    def _drop(self, values: Array) -> None:
        if self._run.clock and self._keep < 1:
            self.backend.dense.dropout(values, self._keep, self._run.clock, self._layer_seed)
