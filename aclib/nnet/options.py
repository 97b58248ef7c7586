"""The settings of supervised training, and how those left open are chosen."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from aclib.errors import AclibError
from aclib.io.records import StepRecord
from aclib.nnet.network import Shape
from aclib.selection import Selection

Value = TypeVar("Value")

UNEVEN_CLASSES_RATIO = 10
SGD_RATE = 0.002
NEWBOB_EPOCHS = 20


@dataclass(frozen=True)
class TrainingOptions:
    """None leaves the choice to `resolve`."""

    hidden: tuple[int, ...] | None = None
    activation: str | None = None
    dropout: float | None = None
    optimizer: str = "adam"
    learning_rate: float | None = None
    momentum: float = 0.0
    weight_decay: float | None = None
    schedule: str | None = None
    max_epochs: int | None = None
    batch_size: int | None = None
    balance: bool | None = None
    seed: int = 0


@dataclass(frozen=True)
class Settings:
    shape: Shape
    dropout: float
    optimizer: str
    learning_rate: float
    momentum: float
    weight_decay: float
    schedule: str
    max_epochs: int
    batch_size: int
    balance: bool
    seed: int


def resolve(options: TrainingOptions, train: Selection, init: StepRecord | None) -> Settings:
    if options.momentum and options.optimizer != "sgd":
        raise AclibError("--momentum goes with --optimizer sgd")
    shape = _shape(options, train, init)
    pieces = train.pieces()
    class_sizes = np.bincount(pieces.classes, pieces.rows).astype(int).tolist()
    examples, adam = sum(class_sizes), options.optimizer == "adam"
    # A small corpus needs small batches and more epochs to get enough steps.
    batch_size = options.batch_size or min(1024, max(32, 1 << int(math.log2(max(1, examples // 100)))))
    schedule = options.schedule or ("cosine" if adam else "newbob")
    epochs = NEWBOB_EPOCHS if schedule == "newbob" else min(100, max(10, math.ceil(1000 * batch_size / examples)))
    return Settings(
        shape=shape,
        dropout=_or(options.dropout, 0.3 if shape.activation == "relu" and adam else 0.0),
        optimizer=options.optimizer,
        learning_rate=options.learning_rate or (0.001 if adam else SGD_RATE),
        momentum=options.momentum,
        weight_decay=_or(options.weight_decay, 0.01 if adam else 0.0),
        schedule=schedule,
        max_epochs=options.max_epochs or epochs,
        batch_size=batch_size,
        balance=_or(options.balance, max(class_sizes) > UNEVEN_CLASSES_RATIO * min(class_sizes)),
        seed=options.seed,
    )


def _shape(options: TrainingOptions, train: Selection, init: StepRecord | None) -> Shape:
    if init is None:
        return Shape(_or(options.hidden, (1024, 1024)), options.activation or "relu", train.classes)
    shape = replace(Shape.from_options(init.options), classes=train.classes)
    for name in ("hidden", "activation"):
        if getattr(options, name) not in (None, getattr(shape, name)):
            raise AclibError(f"--{name} differs from the model given to --init, which has {getattr(shape, name)}")
    return shape


def _or(given: Value | None, default: Value) -> Value:
    return default if given is None else given
