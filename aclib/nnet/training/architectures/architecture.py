"""What every architecture has. The defaults here suit a classifier of single frames."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, TypeVar

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.typed import Json
from aclib.corpus.selection import Pieces, Selection
from aclib.corpus.session import Session
from aclib.io.records import Header
from aclib.nnet.heads.centroids import CentroidHead
from aclib.nnet.heads.softmax import SoftmaxHead
from aclib.nnet.layers.dense import Dense
from aclib.nnet.layout import Layout
from aclib.nnet.network import Network
from aclib.nnet.sound import ClipOptions
from aclib.nnet.training.batches import BatchSource
from aclib.nnet.training.options import Settings, TrainingOptions
from aclib.nnet.training.outcome import Findings, Outcome, judge_classifier
from aclib.steps.step import Step

Value = TypeVar("Value")

UNEVEN_CLASSES_RATIO = 10
SGD_RATE = 0.002
NEWBOB_EPOCHS = 20
CENTROID_WEIGHT = 0.005
FEWEST_STEPS, MOST_EPOCHS = 1000, 100


class Architecture(ABC):
    """One is made for each training, and holds the user's options."""

    name: ClassVar[str]  # in the registry
    adam_rate = 0.001
    adam_decay = 0.01
    relu_dropout = 0.3
    label_smoothing = 0.0
    fewest_epochs = 10
    takes_negatives = False
    keeps_last_epoch = False  # rather than the best by validation

    def __init__(self, options: TrainingOptions) -> None:
        if options.negatives and not self.takes_negatives:
            raise AclibError("--negatives goes with --arch sed; for a classifier, put them in a class named background")
        self.options = options

    # The data

    def input_steps(self, header: Header) -> list[Step]:
        """Return the steps that the model needs between such features and its network."""
        return []

    def select(self, session: Session, labels_path: str, classes: tuple[str, ...] | None = None) -> Selection:
        """Read the labels in the form that the head learns from."""
        return session.select(labels_path, classes)

    def check_classes(self, data: Selection) -> None:
        if len(data.classes) < 2:
            raise AclibError(f"training needs at least two classes, and the labels have only {data.classes[0]!r}")

    def pieces(self, data: Selection, layout: Layout) -> Pieces:
        """Cut the data into the runs of frames that batches are drawn from."""
        return data.pieces()

    def class_sizes(self, data: Selection, layout: Layout) -> list[int]:
        """Return the number of training examples of each class."""
        pieces = self.pieces(data, layout)
        return np.bincount(pieces.classes, pieces.rows).astype(int).tolist()

    def inputs_to_normalize(self, data: Selection, layout: Layout) -> Iterable[Matrix]:
        """Yield the values whose mean and scale the network takes off. One column stands for all."""
        return data.matrices()

    # The network

    @abstractmethod
    def layers(self, data: Selection) -> list[Json]: ...

    def clip(self, data: Selection) -> ClipOptions | None:
        return None

    def head(self) -> Json:
        if self.options.centroids_only:
            return CentroidHead.described(metric=self.options.centroid_loss)
        return SoftmaxHead.described(centroid_loss=self.options.centroid_loss)

    def layout(self, data: Selection) -> Layout:
        layers = tuple(self.layers(data))
        if self.options.centroid_loss and not layers:
            raise AclibError("a centroid loss needs a hidden layer to shape")
        return Layout(self.name, layers, self.head(), data.classes, self.clip(data))

    def dense_layers(self, default_hidden: Sequence[int]) -> list[Json]:
        """Return the layers that --hidden, --activation and --embedding ask for."""
        layers = hidden_layers(given_or(self.options.hidden, default_hidden), self.options.activation or "relu")
        if self.options.embedding:
            layers.append(Dense.described("embedding", units=self.options.embedding))
        return layers

    # Its training

    def settings(self, data: Selection, layout: Layout) -> Settings:
        options = self.options
        uses_adam = options.optimizer == "adam"
        has_sigmoids = "sigmoid" in layout.option_of("hidden", "activation")
        class_sizes = self.class_sizes(data, layout)
        examples = sum(class_sizes)
        batch_size = options.batch_size or self.batch_size(data, layout, examples)
        schedule = options.schedule or ("cosine" if uses_adam else "newbob")
        epochs, crops = self.epochs_and_crops(data, examples, batch_size)
        epochs = options.max_epochs or (NEWBOB_EPOCHS if schedule == "newbob" else epochs)
        if options.max_steps:
            steps_per_epoch = math.ceil(examples * crops / batch_size)
            epochs = min(epochs, math.ceil(options.max_steps / steps_per_epoch))
        return Settings(
            optimizer=options.optimizer,
            learning_rate=options.learning_rate or (self.adam_rate if uses_adam else SGD_RATE),
            momentum=options.momentum,
            weight_decay=given_or(options.weight_decay, self.adam_decay if uses_adam else 0.0),
            schedule=schedule,
            max_epochs=epochs,
            batch_size=batch_size,
            balance=given_or(options.balance, self.balances(data, class_sizes)),
            seed=options.seed,
            dropout=given_or(options.dropout, self.relu_dropout if uses_adam and not has_sigmoids else 0.0),
            centroid_weight=given_or(options.centroid_weight, CENTROID_WEIGHT),
            label_smoothing=given_or(options.label_smoothing, self.label_smoothing),
            augment=self.augments(data),
            crops=crops,
        )

    def batch_size(self, data: Selection, layout: Layout, examples: int) -> int:
        """Return the power of two, from 32 to 1,024, that gives an epoch at least 100 steps."""
        largest_power = 1 << int(math.log2(max(1, examples // 100)))
        return min(1024, max(32, largest_power))

    def epochs_and_crops(self, data: Selection, examples: int, batch_size: int) -> tuple[int, int]:
        """Return the number of epochs, and of draws of each example in one. A small corpus needs more epochs."""
        for_enough_steps = math.ceil(FEWEST_STEPS * batch_size / examples)
        return min(MOST_EPOCHS, max(self.fewest_epochs, for_enough_steps)), 1

    def balances(self, data: Selection, class_sizes: Sequence[int]) -> bool:
        return max(class_sizes) > UNEVEN_CLASSES_RATIO * min(class_sizes)

    def augments(self, data: Selection) -> bool:
        if self.options.augment:
            raise AclibError("augmentation needs a CNN on the features of extract-feats --type logmel")
        return False

    def batches(self, network: Network, data: Selection, settings: Settings, budget: int) -> BatchSource:
        pieces = self.pieces(data, network.layout)
        return BatchSource(network, data, pieces, settings.batch_size, budget, settings.seed, settings.balance)

    def conclude(self, outcome: Outcome) -> Findings:
        """Fail if the network has learned nothing, and return what else its model needs."""
        return Findings(judge_classifier(outcome, self.pieces(outcome.train, outcome.network.layout)))


def in_epochs(steps: float, examples: int, batch_size: int, epochs: int) -> tuple[int, int]:
    """Divide so many steps into about so many epochs. Return their number, and the draws of each example in one."""
    draws = steps * batch_size / examples
    crops = max(1, round(draws / epochs))
    return max(1, round(draws / crops)), crops


def hidden_layers(sizes: Sequence[int], activation: str) -> list[Json]:
    return [
        Dense.described(f"hidden{depth}", units=units, activation=activation, dropout=True)
        for depth, units in enumerate(sizes)
    ]


def given_or(given: Value | None, default: Value) -> Value:
    return default if given is None else given
