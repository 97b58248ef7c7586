"""The settings of supervised training, and how those left open are chosen."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from aclib.core.errors import AclibError
from aclib.core.targets import BACKGROUND
from aclib.corpus.selection import Selection
from aclib.features.logmel import log_offset_of
from aclib.io.records import StepRecord
from aclib.nnet.crops import cut_clips
from aclib.nnet.shape import Shape

Value = TypeVar("Value")

UNEVEN_CLASSES_RATIO = 10
SGD_RATE = 0.002
NEWBOB_EPOCHS = 20
CENTROID_WEIGHT = 0.005
CLIP_FRAMES_RANGE = (32, 512)

PLUS_CHANNELS = (32, 64, 128, 256, 256)
PLUS_CLIP_FRAMES_RANGE = (32, 128)
PLUS_EPOCHS = 30


@dataclass(frozen=True)
class TrainingOptions:
    """None leaves the choice to `resolve`."""

    arch: str | None = None
    channels: tuple[int, ...] | None = None
    clip_frames: int | None = None
    embedding: int | None = None
    centroid_loss: str | None = None
    centroid_weight: float | None = None
    centroids_only: bool = False
    hidden: tuple[int, ...] | None = None
    activation: str | None = None
    dropout: float | None = None
    label_smoothing: float | None = None
    augment: bool | None = None
    optimizer: str = "adam"
    learning_rate: float | None = None
    momentum: float = 0.0
    weight_decay: float | None = None
    schedule: str | None = None
    max_epochs: int | None = None
    max_steps: int | None = None
    batch_size: int | None = None
    balance: bool | None = None
    seed: int = 0


@dataclass(frozen=True)
class Settings:
    shape: Shape
    centroid_weight: float
    dropout: float
    label_smoothing: float
    augment: bool
    crops: int  # of each piece in an epoch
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
    if options.centroid_weight is not None and (options.centroids_only or not options.centroid_loss):
        raise AclibError("--centroid-weight goes with --centroid-loss, beside a softmax layer")
    shape = _shape(options, train, init)
    plus, adam = shape.peaks, options.optimizer == "adam"
    augment = _or(options.augment, plus)
    if augment and not (shape.channels and log_offset_of(train.header) is not None):
        raise AclibError("augmentation needs a CNN on the features of extract-feats --type logmel; see --no-augment")
    if options.label_smoothing and shape.centroids_only:
        raise AclibError("--label-smoothing needs a softmax layer")
    pieces = cut_clips(train, shape) if shape.channels else train.pieces()
    class_sizes = np.bincount(pieces.classes, None if shape.channels else pieces.rows).astype(int).tolist()
    examples, uneven = sum(class_sizes), max(class_sizes) > UNEVEN_CLASSES_RATIO * min(class_sizes)
    # A small corpus needs small batches and more epochs to get enough steps.
    frame_batch = min(1024, max(32, 1 << int(math.log2(max(1, examples // 100)))))
    batch_size = options.batch_size or (min(32, examples) if shape.channels else frame_batch)
    schedule = options.schedule or ("cosine" if adam else "newbob")
    fewest_epochs = 20 if shape.channels else 10
    epochs = min(100, max(fewest_epochs, math.ceil(1000 * batch_size / examples)))
    crops = 1
    if plus:
        draws = min(_plus_steps(examples), options.max_steps or math.inf) * batch_size / examples
        crops = max(1, round(draws / PLUS_EPOCHS))
        epochs = max(round(draws / crops), 1)
    epochs = options.max_epochs or (NEWBOB_EPOCHS if schedule == "newbob" else epochs)
    if options.max_steps:
        epochs = min(epochs, math.ceil(options.max_steps / math.ceil(examples * crops / batch_size)))
    return Settings(
        shape=shape,
        centroid_weight=1.0 if shape.centroids_only else _or(options.centroid_weight, CENTROID_WEIGHT),
        dropout=_or(options.dropout, 0.3 if shape.activation == "relu" and adam else 0.0),
        label_smoothing=_or(options.label_smoothing, 0.1 if plus else 0.0),
        augment=augment,
        crops=crops,
        optimizer=options.optimizer,
        learning_rate=options.learning_rate or ((0.002 if plus else 0.001) if adam else SGD_RATE),
        momentum=options.momentum,
        weight_decay=_or(options.weight_decay, (0.05 if plus else 0.01) if adam else 0.0),
        schedule=schedule,
        max_epochs=epochs,
        batch_size=batch_size,
        balance=_or(options.balance, uneven or (plus and BACKGROUND in train.classes)),
        seed=options.seed,
    )


def _plus_steps(clips: int) -> float:
    """3,000 for 300 clips and slowly more for more; fewer for a handful; never under 20 crops of each."""
    return max(500, min(10 * clips, 3000 * (clips / 300) ** 0.2), 20 * clips / 32)


def _shape(options: TrainingOptions, train: Selection, init: StepRecord | None) -> Shape:
    head = {"classes": train.classes, "centroid_loss": options.centroid_loss, "centroids_only": options.centroids_only}
    if init:
        shape = Shape.from_options(init.options | head)
        if init.kind == "rbm" and options.hidden == shape.hidden[: len(options.hidden or ())]:
            shape = replace(shape, hidden=options.hidden)  # the lower part of a stack is a stack
        own = vars(shape) | {"arch": "cnn-plus" if shape.peaks else shape.kind}
        for name in ("arch", "hidden", "activation", "channels", "embedding", "clip_frames"):
            if getattr(options, name) not in (None, own[name]):
                raise AclibError(f"--{name.replace('_', '-')} differs from that of the --init model, {own[name]}")
        return shape
    body: dict[str, object] = {"activation": options.activation or "relu", "embedding": options.embedding or 0}
    if options.arch == "cnn":
        clip_frames = options.clip_frames or int(np.clip(train.median_frames, *CLIP_FRAMES_RANGE))
        body |= {"hidden": options.hidden or (), "channels": options.channels or (256, 256), "clip_frames": clip_frames}
    elif options.arch == "cnn-plus":
        clip_frames = options.clip_frames or int(np.clip(train.median_frames // 16 * 16, *PLUS_CLIP_FRAMES_RANGE))
        body |= {"hidden": options.hidden or (), "channels": options.channels or PLUS_CHANNELS, "peaks": True}
        body |= {"clip_frames": clip_frames, "log_offset": log_offset_of(train.header)}
    elif options.channels or options.clip_frames:
        raise AclibError("--channels and --clip-frames go with --arch cnn")
    else:
        body |= {"hidden": _or(options.hidden, (1024, 1024)), "channels": (), "clip_frames": 0}
    return Shape.from_options(body | head)


def _or(given: Value | None, default: Value) -> Value:
    return default if given is None else given
