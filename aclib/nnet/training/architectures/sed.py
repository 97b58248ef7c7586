"""The frame-level detector: convolutions, residual layers over time, and a sigmoid for each class."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.typed import Json
from aclib.corpus.selection import Selection
from aclib.corpus.session import Session
from aclib.features.level import NormalizeLevel
from aclib.features.logmel import LogMel
from aclib.io.records import Header
from aclib.nnet.heads.sigmoid import SigmoidHead
from aclib.nnet.layers.conv_block import ConvBlock
from aclib.nnet.layers.dense import Dense
from aclib.nnet.layers.flatten import Flatten
from aclib.nnet.layers.norm_relu import NormRelu
from aclib.nnet.layers.residual import Residual
from aclib.nnet.layers.time_conv import TimeConv
from aclib.nnet.layout import Layout
from aclib.nnet.network import Network
from aclib.nnet.training.architectures.architecture import Architecture, in_epochs
from aclib.nnet.training.batches import BatchSource
from aclib.nnet.training.detector_outcome import check_detects, detector_familiarity
from aclib.nnet.training.options import Settings, TrainingOptions
from aclib.nnet.training.outcome import Findings, Outcome
from aclib.nnet.training.scenes import SceneSource
from aclib.nnet.training.sounds import Sounds, has_isolated_sounds
from aclib.steps.step import Step

CHANNELS = (16, 48, 80, 112)
CONTEXT_UNITS = 192
MOST_TIME_POOLS = 2
ROWS_PER_SHORT_EVENT = 1.5
CONTEXT_LAYERS_RANGE = (4, 7)
UNTIMED_EVENT_FRAMES = 128
FRAMES_PER_BATCH = 4096
LONGEST_SCENE = 1024  # in frames
EPOCHS = 12  # only the number of reports and checkpoints; `steps_for` sets the length
LEVEL_SECONDS_BEFORE, LEVEL_SECONDS_AFTER, LEVEL_FLOOR = 5.0, 1.0, 1e-7
CLIP_OPTIONS = ("clip_frames", "embedding", "centroid_loss", "activation", "label_smoothing", "balance", "augment")


class Sed(Architecture):
    name = "sed"
    adam_rate = 0.003
    adam_decay = 0.05
    relu_dropout = 0.1
    takes_negatives = True
    keeps_last_epoch = True  # a few held-out recordings would favour a half-trained one by luck

    def __init__(self, options: TrainingOptions) -> None:
        super().__init__(options)
        for name in CLIP_OPTIONS:
            if getattr(options, name) is not None:
                raise AclibError(f"--{name.replace('_', '-')} does not go with --arch sed")
        if options.hidden is not None and len(options.hidden) != 1:
            raise AclibError("with --arch sed, --hidden is one number: the width of the layers over time")

    def input_steps(self, header: Header) -> list[Step]:
        kinds = [step.kind for step in header.steps]
        if kinds == [LogMel.kind, NormalizeLevel.kind]:
            return []
        if kinds != [LogMel.kind]:
            raise AclibError("--arch sed needs the features of extract-feats --type logmel, with no further step")
        return [NormalizeLevel.for_input(header, LEVEL_SECONDS_BEFORE, LEVEL_SECONDS_AFTER, LEVEL_FLOOR)]

    def select(self, session: Session, labels_path: str, classes: tuple[str, ...] | None = None) -> Selection:
        is_training_data = classes is None
        return session.select_stretches(labels_path, classes, self.options.negatives if is_training_data else None)

    def check_classes(self, data: Selection) -> None:
        if not data.classes:
            raise AclibError("the labels hold nothing but background, so there is nothing to detect")

    def inputs_to_normalize(self, data: Selection, layout: Layout) -> Iterable[Matrix]:
        return (frames.reshape(-1, 1) for frames in data.matrices())

    def layers(self, data: Selection) -> list[Json]:
        """Time is pooled only as far as the short events allow, and the context grows to hold the long ones."""
        short, long = _event_frames(data)
        channels = self.options.channels or CHANNELS
        time_pools = int(np.clip(math.log2(short / ROWS_PER_SHORT_EVENT), 0, min(MOST_TIME_POOLS, len(channels))))
        layers = [
            ConvBlock.described(
                f"block{depth}",
                channels=count,
                time_pool=2 if depth < time_pools else 1,
                frequency_pool=2 if data.header.width >> depth > 1 else 1,
            )
            for depth, count in enumerate(channels)
        ]
        (units,) = self.options.hidden or (CONTEXT_UNITS,)
        layers += [Flatten.described("flatten"), Dense.described("hidden0", units=units)]
        context_layers = int(np.clip(math.ceil(math.log2(long / 2**time_pools)), *CONTEXT_LAYERS_RANGE))
        for depth in range(context_layers):
            convolution = TimeConv.described("conv", units=units, dilation=2**depth, dropout=True)
            layers.append(Residual.described(f"context{depth}", layers=(NormRelu.described("norm"), convolution)))
        return [*layers, NormRelu.described("norm")]

    def head(self) -> Json:
        return SigmoidHead.described()

    def class_sizes(self, data: Selection, layout: Layout) -> list[int]:
        """Scenes have no one class, so all count together: the data's length in scenes."""
        return [max(1, int(data.lengths.sum()) // scene_frames(data, layout))]

    def batch_size(self, data: Selection, layout: Layout, examples: int) -> int:
        return max(4, FRAMES_PER_BATCH // scene_frames(data, layout))

    def epochs_and_crops(self, data: Selection, examples: int, batch_size: int) -> tuple[int, int]:
        steps = min(steps_for(data), self.options.max_steps or math.inf)
        return in_epochs(steps, examples, batch_size, EPOCHS)

    def balances(self, data: Selection, class_sizes: Sequence[int]) -> bool:
        return False

    def batches(self, network: Network, data: Selection, settings: Settings, budget: int) -> BatchSource:
        sounds = Sounds.of(data, data.pieces(LONGEST_SCENE))
        return SceneSource(network, data, sounds, scene_frames(data, network.layout), settings, budget)

    def conclude(self, outcome: Outcome) -> Findings:
        """A detector that has heard no real background needs the familiarity check to reject it."""
        assert isinstance(outcome.batches, SceneSource)
        check_detects(outcome)
        train, sounds = outcome.train, outcome.batches.sounds
        needs_check = sounds.are_isolated and not train.is_background.any()
        seconds = tuple(frames * train.header.frame_shift for frames in sounds.event_frames(len(train.classes)))
        return Findings(detector_familiarity(outcome, sounds) if needs_check else {}, seconds)


def steps_for(data: Selection) -> float:
    """Return 4,200 for 1,000 events or tags, and twice that for ten times as many, within 500 to 50,000."""
    labels = sum(len(targets.events) + len(targets.tags) for targets in data.targets)
    return float(np.clip(4200 * (labels / 1000) ** 0.3, 500, 50_000))


def scene_frames(data: Selection, layout: Layout) -> int:
    """Return twice the reach of the context layers; with tags, enough for nearly every tagged stretch to fit."""
    stride = math.prod(layout.option_of("block", "time_pool"))
    rows = 2 * 2 ** len(layout.option_of("context", "layers"))
    is_tagged = np.array([bool(targets.tags) for targets in data.targets])
    if is_tagged.any() and not has_isolated_sounds(data):
        rows = max(rows, math.ceil(np.percentile(data.lengths[is_tagged], 90) / stride))
    return min(rows * stride, LONGEST_SCENE)


def _event_frames(data: Selection) -> tuple[float, float]:
    """Return the length of a short and of a long event. Without timed ones, any pooling will do."""
    seconds = [event.offset - event.onset for targets in data.targets for event in targets.events]
    if not seconds:
        return math.inf, UNTIMED_EVENT_FRAMES
    short, long = np.maximum(np.percentile(seconds, [25, 90]) / data.header.frame_shift, 1)
    return float(short), float(long)
