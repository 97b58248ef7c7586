"""The CNN's batch source: crops of equal length."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from aclib.backend.base import Array, Clock
from aclib.features.augmentation import augment, plain_crops
from aclib.io.records import Matrix
from aclib.nnet.batches import BatchSource
from aclib.nnet.clips import audible, without_silence
from aclib.nnet.network import Network
from aclib.nnet.shape import Shape
from aclib.selection import Pieces, Selection

CROP_LENGTHS_PER_PIECE = 2  # for a network with peaks, whose crops are shorter than its clips


def cut_clips(selection: Selection, shape: Shape) -> Pieces:
    """Every piece is drawn equally often, so a long recording counts as several clips."""
    return selection.pieces(shape.clip_frames * (CROP_LENGTHS_PER_PIECE if shape.peaks else 1))


class CropSource(BatchSource):
    """An epoch takes `crops` random crops of each piece. A short piece repeats to the training length."""

    def __init__(
        self, network: Network, selection: Selection, batch_size: int, budget: int, seed: int, balance: bool = False,
        crops: int = 1, augmented: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(network, selection, batch_size, budget, seed, balance)
        self._crops, self._augmented = crops, augmented

    def draw(self, clock: Clock) -> tuple[Array, Array]:
        images = self._buffers.get("batch", self.batch_size, self._network.shape.clip_frames, self._network.width, 1)
        self.backend.conv.gather_clips(self._frames, self._labels, self._order, clock, images, self._batch_labels)
        return images, self._batch_labels

    def _cut(self, selection: Selection) -> Pieces:
        pieces, silence = cut_clips(selection, self._network.shape), self._network.shape.silence
        if silence is None:
            return pieces
        rows = np.array([audible(selection.read(pieces, number), silence).sum() for number in range(len(pieces))])
        # Silence teaches nothing, unless it is all that its clip holds.
        kept = (rows > 0) | ~np.isin(pieces.utterances, pieces.utterances[rows > 0])
        return replace(pieces, rows=np.where(rows > 0, rows, pieces.rows)).subset(kept)

    def _read(self, number: int) -> Matrix:
        return without_silence(super()._read(number), self._network.shape.silence)

    def _examples_in(self, group: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.full(len(group), self._crops)

    def _examples(self, group: NDArray[np.int64], random: np.random.Generator) -> NDArray[np.int64]:
        network, group = self._network, np.repeat(group, self._crops)
        crops = plain_crops(self._first_rows[group], self._pieces.rows[group], network.shape.clip_frames, random)
        if self._augmented:
            scale = float(self.backend.download(network.input_scale).mean())
            augment(crops, network.shape.clip_frames, network.width, scale, random)
        return crops
