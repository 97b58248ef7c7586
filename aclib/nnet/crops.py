"""The CNN's batch source: crops of equal length."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from aclib.backend.base import Array, Clock
from aclib.core.arrays import Matrix
from aclib.corpus.selection import Pieces, Selection
from aclib.features.augmentation import add_noise, augment, mean_level, noise_spectra, plain_crops
from aclib.features.level import mel_power, relative_spectra
from aclib.features.logmel import LogMel
from aclib.nnet.batches import BatchSource
from aclib.nnet.clips import audible, sound_of
from aclib.nnet.network import Network
from aclib.nnet.shape import Shape

CROP_LENGTHS_PER_PIECE = 2  # for a network with peaks, whose crops are shorter than its clips


def cut_clips(selection: Selection, shape: Shape) -> Pieces:
    """Every piece is drawn equally often, so a long recording counts as several clips."""
    return selection.pieces(shape.clip_frames * (CROP_LENGTHS_PER_PIECE if shape.peaks else 1))


class CropSource(BatchSource):
    """An epoch takes `crops` random crops of each piece. A short piece repeats to the training length.

    A network with peaks also hears a short segment within its real surroundings, as `detect` will show it.
    """

    def __init__(
        self, network: Network, selection: Selection, batch_size: int, budget: int, seed: int, balance: bool = False,
        crops: int = 1, augmented: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(network, selection, batch_size, budget, seed, balance)
        self._crops, self._augmented = crops, augmented
        self._mean, self._scale = (
            float(self.backend.download(a).mean()) for a in (network.input_mean, network.input_scale)
        )
        noise = np.zeros((1, network.width), np.float32)
        if augmented:
            noise = self._scale * noise_spectra(LogMel(selection.header.steps[-1]), network.shape.clip_frames)
        self._noise = self.backend.upload(noise, fp32=False)
        self._levels = np.zeros(len(self._pieces))

    def draw(self, clock: Clock) -> tuple[Array, Array]:
        images = self._buffers.get("batch", self.batch_size, self._network.shape.clip_frames, self._network.width, 1)
        sources = (self._frames, self._labels, self._order, self._noise, self._scale)
        self.backend.conv.gather_clips(*sources, clock, images, self._batch_labels)
        return images, self._batch_labels

    def _cut(self, selection: Selection) -> Pieces:
        pieces = cut_clips(selection, self._network.shape)
        self._around = np.zeros((len(pieces), 2), np.int64)  # rows before and after the sound itself
        if not self._network.shape.peaks:
            return pieces
        rows, heard = np.zeros(len(pieces), np.int64), np.zeros(len(pieces), bool)
        for number in range(len(pieces)):
            before, sound, after = self._parts(pieces, number)
            rows[number], self._around[number] = len(before) + len(sound) + len(after), (len(before), len(after))
            heard[number] = audible(sound, self._network.shape.silence).any() and sound.max() > sound.min()
        # Silence teaches nothing, unless it is all that its clip holds.
        kept = heard | ~np.isin(pieces.utterances, pieces.utterances[heard])
        self._around = self._around[kept]
        return replace(pieces, rows=rows).subset(kept)

    def _read(self, number: int) -> Matrix:
        parts = self._parts(self._pieces, number)
        self._levels[number] = mean_level(parts[1]) - self._mean
        return np.concatenate(parts)

    def _parts(self, pieces: Pieces, number: int) -> tuple[Matrix, Matrix, Matrix]:
        """So little to either side that every crop holds the whole sound."""
        shape = self._network.shape
        frames = self._selection.read(pieces, number)
        sound = sound_of(frames, shape)
        before, after = self._selection.surroundings(pieces, number, (shape.clip_frames - len(sound)) * shape.peaks)
        if shape.log_offset is not None:
            loudest = mel_power(frames, shape.log_offset).mean(axis=1).max()
            before, after = (relative_spectra(mel_power(part, shape.log_offset), loudest) for part in (before, after))
        return before[audible(before, shape.silence)], sound, after[audible(after, shape.silence)]

    def _examples_in(self, group: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.full(len(group), self._crops)

    def _examples(self, group: NDArray[np.int64], random: np.random.Generator) -> NDArray[np.int64]:
        network, group = self._network, np.repeat(group, self._crops)
        cut = self._around[group]
        if cut.any():
            cut = cut * random.integers(2, size=(len(group), 1))  # half of the crops hold the sound alone
        firsts, lengths = self._first_rows[group] + cut[:, 0], self._pieces.rows[group] - cut.sum(axis=1)
        crops = plain_crops(firsts, lengths, network.shape.clip_frames, random)
        if self._augmented:
            augment(crops, network.shape.clip_frames, network.width, self._scale, random)
            add_noise(crops, self._levels[group], network.width, self._scale, random)
        return crops
