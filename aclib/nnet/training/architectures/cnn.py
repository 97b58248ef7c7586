"""The CNN of Lu et al., which classifies whole clips."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.typed import Json
from aclib.corpus.selection import Pieces, Selection
from aclib.features.logmel import log_offset_of
from aclib.nnet.layers.conv_block import ConvBlock
from aclib.nnet.layers.global_pool import GlobalPool
from aclib.nnet.layout import Layout
from aclib.nnet.network import Network
from aclib.nnet.sound import ClipOptions
from aclib.nnet.training.architectures.architecture import Architecture, given_or
from aclib.nnet.training.batches import BatchSource
from aclib.nnet.training.crops import CropSource
from aclib.nnet.training.options import Settings

CHANNELS = (256, 256)
CLIP_FRAMES_RANGE = (32, 512)
BATCH_SIZE = 32


class Cnn(Architecture):
    name = "cnn"
    fewest_epochs = 20
    crop_source: ClassVar[type[CropSource]] = CropSource
    crop_lengths_per_piece = 1
    augments_by_default = False

    def pieces(self, data: Selection, layout: Layout) -> Pieces:
        """Every piece is drawn equally often, so a long recording counts as several clips."""
        assert layout.clip
        return data.pieces(layout.clip.frames * self.crop_lengths_per_piece)

    def class_sizes(self, data: Selection, layout: Layout) -> list[int]:
        return np.bincount(self.pieces(data, layout).classes).tolist()

    def inputs_to_normalize(self, data: Selection, layout: Layout) -> Iterable[Matrix]:
        assert layout.clip
        sounds = map(layout.clip.sound_of, data.matrices())
        if log_offset_of(data.header) is None:
            return sounds
        # The bands of a spectrogram share one mean and scale, as a convolution's kernels are shared among them.
        return (frames.reshape(-1, 1) for frames in sounds)

    def layers(self, data: Selection) -> list[Json]:
        channels = self.options.channels or CHANNELS
        blocks = self.blocks(data, channels, most_pooled=len(channels))
        return [*blocks, GlobalPool.described("pool"), *self.dense_layers(())]

    def blocks(self, data: Selection, channels: Sequence[int], most_pooled: int) -> list[Json]:
        """Each of the first blocks halves time and frequency, for as long as both can be halved."""
        shorter_side = min(data.header.width, self.clip(data).frames)
        blocks = []
        for depth, count in enumerate(channels):
            pool = 2 if shorter_side >> depth > 1 and depth < most_pooled else 1
            blocks.append(ConvBlock.described(f"block{depth}", channels=count, time_pool=pool, frequency_pool=pool))
        return blocks

    def clip(self, data: Selection) -> ClipOptions:
        return ClipOptions(self.options.clip_frames or int(np.clip(data.median_frames, *CLIP_FRAMES_RANGE)))

    def batch_size(self, data: Selection, layout: Layout, examples: int) -> int:
        return min(BATCH_SIZE, examples)

    def augments(self, data: Selection) -> bool:
        wanted = given_or(self.options.augment, self.augments_by_default)
        if wanted and log_offset_of(data.header) is None:
            raise AclibError("augmentation needs the features of extract-feats --type logmel; see --no-augment")
        return wanted

    def batches(self, network: Network, data: Selection, settings: Settings, budget: int) -> BatchSource:
        return self.crop_source(network, data, self.pieces(data, network.layout), settings, budget)
