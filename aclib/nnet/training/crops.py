"""The batch sources of CNNs that classify clips: crops of equal length."""

from dataclasses import replace

import numpy as np

from aclib.backend.base import Array, Clock
from aclib.core.arrays import Indices, Matrix
from aclib.corpus.selection import Pieces, Selection
from aclib.features.augmentation import add_noise, augment, mean_level, noise_spectra, plain_crops
from aclib.features.logmel import LogMel
from aclib.nnet.network import Network
from aclib.nnet.training.batches import BatchSource
from aclib.nnet.training.options import Settings


class CropSource(BatchSource):
    """An epoch takes `settings.crops` random crops of each piece. A short piece repeats to the training length."""

    def __init__(self, network: Network, data: Selection, pieces: Pieces, settings: Settings, budget: int) -> None:
        assert network.layout.clip
        self._clip = network.layout.clip
        self._settings = settings
        pieces = self._as_stored(data, pieces)
        super().__init__(network, data, pieces, settings.batch_size, budget, settings.seed, settings.balance)
        self._mean = float(self.backend.download(network.input_mean).mean())
        self._scale = float(self.backend.download(network.input_scale).mean())
        noise = np.zeros((1, network.width), np.float32)
        if settings.augment:
            noise = self._scale * noise_spectra(LogMel(data.header.steps[-1]), self._clip.frames)
        self._noise = self.backend.upload(noise, fp32=False)
        self._levels = np.zeros(len(pieces))  # the log of each sound's mean power, less the input mean

    def draw(self, clock: Clock) -> tuple[Array, Array]:
        images = self._buffers.get("batch", self.batch_size, self._clip.frames, self._network.width, 1)
        sources = (self._frames, self._labels, self._order, self._noise, self._scale)
        self.backend.conv.gather_clips(*sources, clock, images, self._batch_labels)
        return images, self._batch_labels

    def _as_stored(self, data: Selection, pieces: Pieces) -> Pieces:
        """Return the pieces with the number of rows that `_read` will give for each."""
        return pieces

    def _read(self, number: int) -> Matrix:
        frames = super()._read(number)
        self._levels[number] = mean_level(frames) - self._mean
        return frames

    def _examples_in(self, group: Indices) -> Indices:
        return np.full(len(group), self._settings.crops)

    def _examples(self, group: Indices, random: np.random.Generator) -> Indices:
        group = np.repeat(group, self._settings.crops)
        rows, bands = self._clip.frames, self._network.width
        crops = plain_crops(*self._rows_to_crop(group, random), rows, random)
        if self._settings.augment:
            augment(crops, rows, bands, self._scale, random)
            add_noise(crops, self._levels[group], bands, self._scale, random)
        return crops

    def _rows_to_crop(self, group: Indices, random: np.random.Generator) -> tuple[Indices, Indices]:
        """Return the first row and the length of what each crop is taken from."""
        return self._first_rows[group], self._pieces.rows[group]


class SoundCropSource(CropSource):
    """Leaves out the quiet around each sound, and shows a short segment in its surroundings too, as `detect` will."""

    def _as_stored(self, data: Selection, pieces: Pieces) -> Pieces:
        lengths = np.zeros((len(pieces), 3), np.int64)
        is_silent = np.zeros(len(pieces), bool)
        for number in range(len(pieces)):
            frames = data.read(pieces, number)
            lengths[number] = [len(part) for part in self._parts(data, pieces, number, frames)]
            is_silent[number] = self._clip.is_silent(frames)
        # Silence teaches nothing, unless it is all that its clip holds.
        kept = ~is_silent | ~np.isin(pieces.owners, pieces.owners[~is_silent])
        self._surrounding_rows = lengths[kept][:, [0, 2]]
        return replace(pieces, rows=lengths.sum(axis=1)).subset(kept)

    def _read(self, number: int) -> Matrix:
        before, sound, after = self._parts(self._data, self._pieces, number, self._data.read(self._pieces, number))
        self._levels[number] = mean_level(sound) - self._mean
        return np.concatenate([before, sound, after])

    def _parts(self, data: Selection, pieces: Pieces, number: int, frames: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """Return the sound between so little of its surroundings that every crop holds all of it."""
        sound = self._clip.sound_of(frames)
        before, after = data.surroundings(pieces, number, self._clip.frames - len(sound))
        return self._clip.beside(frames, before), sound, self._clip.beside(frames, after)

    def _rows_to_crop(self, group: Indices, random: np.random.Generator) -> tuple[Indices, Indices]:
        left_out = self._surrounding_rows[group]
        if left_out.any():
            left_out = left_out * random.integers(2, size=(len(group), 1))  # half of the crops hold the sound alone
        return self._first_rows[group] + left_out[:, 0], self._pieces.rows[group] - left_out.sum(axis=1)
