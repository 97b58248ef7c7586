"""The deeper CNN: short augmented crops, peak pooling, and no dependence on the recording level."""

import math
from collections.abc import Sequence

import numpy as np

from aclib.core.typed import Json
from aclib.corpus.selection import Selection
from aclib.features.logmel import log_offset_of
from aclib.nnet.layers.global_pool import GlobalPool
from aclib.nnet.sound import ClipOptions
from aclib.nnet.training.architectures.architecture import in_epochs
from aclib.nnet.training.architectures.cnn import BATCH_SIZE, Cnn
from aclib.nnet.training.crops import SoundCropSource

CHANNELS = (32, 64, 128, 256, 256)
CLIP_FRAMES_RANGE = (32, 128)
CLIP_FRAMES_STEP = 16  # what four poolings leave nothing over of
EPOCHS = 30  # only the number of reports and checkpoints; `steps_for` sets the length


class CnnPlus(Cnn):
    name = "cnn-plus"
    adam_rate = 0.002
    adam_decay = 0.05
    label_smoothing = 0.1
    crop_source = SoundCropSource
    crop_lengths_per_piece = 2  # its crops are shorter than its clips
    augments_by_default = True

    def layers(self, data: Selection) -> list[Json]:
        channels = self.options.channels or CHANNELS
        blocks = self.blocks(data, channels, most_pooled=len(channels) - 1)
        return [*blocks, GlobalPool.described("pool", peaks=True, dropout=True), *self.dense_layers(())]

    def clip(self, data: Selection) -> ClipOptions:
        median = data.median_frames // CLIP_FRAMES_STEP * CLIP_FRAMES_STEP
        frames = self.options.clip_frames or int(np.clip(median, *CLIP_FRAMES_RANGE))
        return ClipOptions(frames, log_offset=log_offset_of(data.header))

    def epochs_and_crops(self, data: Selection, examples: int, batch_size: int) -> tuple[int, int]:
        steps = min(steps_for(examples), self.options.max_steps or math.inf)
        return in_epochs(steps, examples, batch_size, EPOCHS)

    def balances(self, data: Selection, class_sizes: Sequence[int]) -> bool:
        return super().balances(data, class_sizes) or bool(data.is_background.any())


def steps_for(clips: int) -> float:
    """Return 3,000 for 300 clips and slowly more for more; fewer for a handful; never under 20 crops of each."""
    by_size = min(10 * clips, 3000 * (clips / 300) ** 0.2)
    return max(500, by_size, 20 * clips / BATCH_SIZE)
