"""What every layer has, and the registry of layers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from aclib.backend.base import Array, Backend, Clock, Parameter
from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.registry import Registry
from aclib.core.typed import Json, from_json, to_json
from aclib.nnet.buffers import Buffers
from aclib.steps.onnx_graph import Graph, Value

Options = TypeVar("Options")


class Origin(Enum):
    """What made a layer's input, where that should change its starting weights."""

    OTHER = auto()
    SIGMOID = auto()
    POOLING = auto()


class Signal(NamedTuple):
    """What passes from one layer to the next: rows of `width` values, or images of `width` bands."""

    width: int
    channels: int = 0  # none for rows
    origin: Origin = Origin.OTHER


class Pass(NamedTuple):
    """One run through the network."""

    examples: int  # frames, or clips or scenes; the rows of each lie together, in the order of time
    clock: Clock | None = None  # only in training


@dataclass(frozen=True)
class Site:
    """What all the layers of one network share."""

    backend: Backend
    dropout: float = 0.0  # the rate in training, for the layers that have dropout
    layer_seeds: Iterator[int] = field(default_factory=count)  # so that no two layers drop the same places


Update = Callable[["Layer"], None]


class Layer(ABC, Generic[Options]):
    """Rows are `(rows, values)`. Images are `(examples, times, bands, channels)`, and in ONNX have channels second."""

    kind: ClassVar[str]  # its name in the registry
    options_type: type[Options]  # a frozen dataclass, which the model file saves
    takes_images = False
    pools = False  # whether it turns a whole clip into one row
    stride = 1  # input times per output time
    reach = 0  # further input times that an output reads to either side

    def __init__(self, site: Site, options: Options, inputs: Signal) -> None:
        self.backend = site.backend
        self.options = options
        self.inputs = inputs
        self.outputs = inputs
        self.buffers = Buffers(site.backend)
        self.parameters: dict[str, Parameter] = {}  # weight decay applies to the one named `weights`
        self.statistics: dict[str, Array] = {}  # saved with the model, but not trained by gradient
        self.children: dict[str, Layer] = {}  # the layers that it wraps

    @classmethod
    def described(cls, name: str, **options: Any) -> Json:
        """Return such a layer as an entry in a network's list. Its arrays are saved under `name`."""
        return {"kind": cls.kind, "name": name, **to_json(cls.options_type(**options))}

    def initialize(self, random: "np.random.Generator") -> None:
        """Draw starting weights, if the layer has any."""

    @abstractmethod
    def forward(self, x: Array, run: Pass) -> Array:
        """Return the output, which stays valid until the next call."""

    @abstractmethod
    def backward(self, delta: Array, update: Update, is_first: bool) -> Array:
        """Find the parameters' gradients, call `update`, and return the input's gradient unless `is_first`.

        `delta` is the gradient of the last output, and may be overwritten.
        """

    @abstractmethod
    def to_onnx(self, graph: Graph, x: Value) -> Value:
        """Add the operators that do what `forward` does outside training, for one example."""

    def arrays(self) -> dict[str, Array]:
        """Return all that the model saves of this layer, without its children."""
        return {name: parameter.value for name, parameter in self.parameters.items()} | self.statistics

    def host_arrays(self) -> dict[str, Matrix]:
        return {name: self.backend.download(array) for name, array in self.arrays().items()}


LAYERS = Registry[Layer](
    "layer",
    {
        "dense": "aclib.nnet.layers.dense:Dense",
        "conv-block": "aclib.nnet.layers.conv_block:ConvBlock",
        "global-pool": "aclib.nnet.layers.global_pool:GlobalPool",
        "flatten": "aclib.nnet.layers.flatten:Flatten",
        "norm-relu": "aclib.nnet.layers.norm_relu:NormRelu",
        "time-conv": "aclib.nnet.layers.time_conv:TimeConv",
        "residual": "aclib.nnet.layers.residual:Residual",
    },
)


def build_layers(site: Site, descriptions: Iterable[Json], inputs: Signal) -> dict[str, Layer]:
    """Build a list of layers, each on the output of the one before."""
    layers: dict[str, Layer] = {}
    for description in descriptions:
        limits.check("the number of layers", len(layers) + 1, limits.LAYERS)
        values = dict(description)
        kind = LAYERS[values.pop("kind", None)]
        name = values.pop("name", None)
        if not isinstance(name, str) or name in layers:
            raise AclibError("damaged: every layer needs a name of its own")
        if kind.takes_images != bool(inputs.channels):
            raise AclibError(f"the layer {name} cannot take {'images' if inputs.channels else 'rows'}")
        layers[name] = kind(site, from_json(kind.options_type, values), inputs)
        inputs = layers[name].outputs
    return layers


def stride_and_reach(layers: Iterable[Layer]) -> tuple[int, int]:
    """Return those of consecutive layers together, counted in the first one's input times."""
    stride, reach = 1, 0
    for layer in layers:
        reach += layer.reach * stride
        stride *= layer.stride
    return stride, reach


def with_children(layers: dict[str, Layer]) -> dict[str, Layer]:
    """Return these layers and all that they wrap, by their dotted names."""
    flat = {}
    for name, layer in layers.items():
        flat[name] = layer
        flat |= {f"{name}.{inner}": child for inner, child in with_children(layer.children).items()}
    return flat
