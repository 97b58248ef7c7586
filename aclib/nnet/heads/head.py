"""What every head has, and the registry of heads."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from aclib.backend.base import Array
from aclib.core.arrays import Indices, Matrix
from aclib.core.registry import Registry
from aclib.core.typed import Json, from_json, to_json
from aclib.nnet.buffers import Buffers
from aclib.nnet.layers.layer import Layer, Pass, Signal, Site, Update
from aclib.steps.onnx_graph import Graph, Value

if TYPE_CHECKING:
    from aclib.corpus.selection import Selection

Options = TypeVar("Options")


class LossSettings(NamedTuple):
    centroid_weight: float = 1.0
    label_smoothing: float = 0.0


class Lesson(NamedTuple):
    """What a head needs for one training step, beside its input."""

    targets: Array  # in the form that the head's loss takes
    run: Pass
    settings: LossSettings
    losses: Array  # one sum for each example of the batch, which the head adds to
    update: Update
    is_first: bool  # whether no layer lies below the head


class Metric(ABC):
    """A head's figure of merit on held-out data."""

    @abstractmethod
    def add(self, logits: Array) -> None:
        """Take the next rows of the data, in its order."""

    @abstractmethod
    def result(self) -> float:
        """Return the figure in percent, once all rows are in."""


class Head(ABC, Generic[Options]):
    kind: ClassVar[str]  # its name in the registry
    options_type: type[Options]
    decision_rule: ClassVar[str]  # its pooling over time, decisions and calibration; see aclib/inference/rules

    def __init__(self, site: Site, options: Options, inputs: Signal, classes: int) -> None:
        self.backend = site.backend
        self.options = options
        self.classes = classes
        self.buffers = Buffers(site.backend)
        self.layers: dict[str, Layer] = {}
        self.statistics: dict[str, Array] = {}  # saved with the model, but not trained by gradient

    @classmethod
    def described(cls, **options: Any) -> Json:
        return {"kind": cls.kind, **to_json(cls.options_type(**options))}

    @abstractmethod
    def logits(self, embeddings: Array, run: Pass) -> Array:
        """Return the scores before the link function, in fp32: `(rows, classes)`."""

    @abstractmethod
    def learn(self, embeddings: Array, lesson: Lesson) -> Array:
        """Add up the loss, update the head, and return the gradient of the embeddings."""

    @abstractmethod
    def log_posteriors(self, logits: Array, temperature: float) -> Matrix:
        """Apply the link function, and return the logs on the host. `logits` may be overwritten."""

    @abstractmethod
    def metric(self, data: "Selection", rows: Indices, by_recall: bool) -> Metric:
        """Return what validation is judged by. `rows` says how many rows of logits each key will give."""

    @abstractmethod
    def to_onnx(self, graph: Graph, embeddings: Value, temperature: float) -> Value:
        """Add the operators from embeddings to log posteriors."""


HEADS = Registry[Head](
    "head",
    {
        "softmax": "aclib.nnet.heads.softmax:SoftmaxHead",
        "centroids": "aclib.nnet.heads.centroids:CentroidHead",
        "sigmoid": "aclib.nnet.heads.sigmoid:SigmoidHead",
    },
)


def build_head(site: Site, description: Json, inputs: Signal, classes: int) -> Head:
    values = dict(description)
    kind = HEADS[values.pop("kind", None)]
    return kind(site, from_json(kind.options_type, values), inputs, classes)
