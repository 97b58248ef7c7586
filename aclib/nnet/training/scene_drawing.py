"""The random choices behind training scenes. The host draws them as a table, from which the device mixes each batch.

Levels are natural logs of power. Every piece is stored with its nearby peak at 0, as the model's level step leaves it.
"""

import numpy as np
from numpy.typing import NDArray

from aclib.backend.ops.conv import CURVE_TERMS, FIXED_ONE, curve_cosines
from aclib.backend.ops.scenes import NO_NOISE, Scene, SceneCrop, Span, SpanKind, crops_of, empty_scenes
from aclib.core.arrays import Indices
from aclib.features.augmentation import DECIBEL, NOISE_TILTS
from aclib.features.synthetic_noise import SEGMENT_ROWS
from aclib.nnet.training.sounds import Sounds

SOUND_CROPS, BED = 3, 3  # the first three crops hold sounds, and the last their background
ON_A_SOUND = 0.7  # of the crops; the others lie anywhere
CLASS_BALANCE = 0.3  # a class is drawn by its number of events to this power
MOST_GAIN, MOST_IMBALANCE = 6 * DECIBEL, 3 * DECIBEL
MOST_TIME_MASK, MOST_BAND_MASK = 0.05, 0.1  # of the scene
EMPTY_SHARE = 0.02  # of the scenes: digital silence
OFF = -np.inf  # the level of what a scene does not hold


class SceneDrawer:
    """For recordings as they came. Crops are mixed with their noise at one level, so that none drowns another.

    Such recordings hold faint events in noise already, and harsher changes would only slow the learning.
    """

    sound_counts = (0.0, 0.5, 0.4, 0.1)  # how often a scene has 0, 1, 2 or 3 crops of sounds
    bed_share = 0.05
    noise_share = 0.05
    masked_share = 0.0
    most_speed = 1.0
    most_tilt = 1.5 * DECIBEL
    most_band_shift = 0.02  # of the bands
    most_overrun = 0.03  # of the scene

    def __init__(
        self, sounds: Sounds, group: Indices, times: int, bands: int, noise_rows: int, random: np.random.Generator
    ) -> None:
        """Draw from the pieces in `group` scenes of so many times and bands."""
        self._sounds = sounds
        self._group = group
        self._times = times
        self._bands = bands
        self._noise_rows = noise_rows
        self._random = random

    def draw(self, count: int, log_floor: float) -> tuple[NDArray[np.int32], Indices]:
        """Return an order whose crops do not yet say where their pieces lie, and those pieces: `(count, crops)`."""
        random = self._random
        order = empty_scenes(count)
        crops = crops_of(order)
        pieces, is_used = self._choose_crops(crops)
        has_noise = random.random(count) < self.noise_share
        levels, noise_levels = self._levels(pieces, is_used, has_noise)

        # The level step would bring the loudest of them to 0.
        loudest = np.maximum(levels.max(axis=1), noise_levels)
        gains = random.uniform(-MOST_GAIN, MOST_GAIN, count) - np.where(loudest > OFF, loudest, 0)
        is_empty = random.random(count) < EMPTY_SHARE
        is_used &= ~is_empty[:, None]
        has_noise &= ~is_empty

        crops[..., SceneCrop.LENGTH] = self._sounds.pieces.rows[pieces] * is_used
        curves = random.uniform(-self.most_tilt, self.most_tilt, (*pieces.shape, CURVE_TERMS))
        curves[..., 0] = np.where(is_used, levels + gains[:, None], 0)
        crops[..., SceneCrop.CURVE : SceneCrop.CURVE + CURVE_TERMS] = FIXED_ONE * curves
        self._add_noise(order, has_noise, np.where(has_noise, noise_levels + gains, 0))
        self._add_masks(order)
        order[:, Scene.LOG_FLOOR] = FIXED_ONE * log_floor
        return order, pieces

    def _choose_crops(self, crops: NDArray[np.int32]) -> tuple[Indices, np.ndarray]:
        """Fill in each crop's offset, speed and band shift, and return its piece and whether it is used."""
        random, shape = self._random, crops.shape[:2]
        lengths = self._sounds.pieces.rows
        pieces, centres = self._anywhere(self._group, shape)
        on_a_sound = random.random(shape) < ON_A_SOUND
        on_a_sound[:, BED] = False
        if len(anchors := self._anchors()):
            pieces[on_a_sound], centres[on_a_sound] = self._on_sounds(anchors, int(on_a_sound.sum()))
        is_used = np.arange(shape[1]) < random.choice(SOUND_CROPS + 1, size=(shape[0], 1), p=self.sound_counts)
        if len(backgrounds := self._backgrounds()):
            pieces[:, BED], centres[:, BED] = self._anywhere(backgrounds, shape[:1])
            is_used[:, BED] = random.random(shape[0]) < self.bed_share

        speeds = self.most_speed ** random.uniform(-1, 1, shape)
        shown = self._times * speeds
        offsets = centres - shown * random.uniform(0.1, 0.9, shape)
        # A crop may run a little past its piece, into silence. A piece shorter than the scene lies within it.
        spare = lengths[pieces] - shown
        overrun = self.most_overrun * shown * (spare > 0)
        crops[..., SceneCrop.OFFSET] = np.clip(offsets, np.minimum(spare, 0) - overrun, np.maximum(spare, 0) + overrun)
        crops[:, BED, SceneCrop.REPEATS] = True
        crops[..., SceneCrop.SPEED] = FIXED_ONE * speeds
        shift = round(self.most_band_shift * self._bands)
        crops[..., SceneCrop.BAND_SHIFT] = random.integers(-shift, shift + 1, shape)
        return pieces, is_used

    def _levels(self, pieces: Indices, is_used: np.ndarray, has_noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the level of each crop's peak and of each scene's noise, up to a gain for the whole scene."""
        imbalance = self._random.uniform(-MOST_IMBALANCE, MOST_IMBALANCE, pieces.shape)
        noise = self._random.uniform(-6 * DECIBEL, 9 * DECIBEL, len(pieces))
        # A piece over digital silence has no noise to go by.
        headroom = np.minimum(-self._sounds.floors[pieces], 40 * DECIBEL)
        return np.where(is_used, headroom + imbalance, OFF), np.where(has_noise, noise, OFF)

    def _anywhere(self, group: Indices, shape: tuple[int, ...]) -> tuple[Indices, np.ndarray]:
        """Return pieces, and a frame of each, with every frame of the group equally likely."""
        lengths = self._sounds.pieces.rows
        pieces = self._random.choice(group, shape, p=lengths[group] / lengths[group].sum())
        return pieces, self._random.random(shape) * lengths[pieces]

    def _anchors(self) -> Indices:
        """Return the group's spans in which a class sounds."""
        is_sound = self._sounds.spans[:, Span.KIND] != SpanKind.UNEXAMINED
        return np.flatnonzero(is_sound & np.isin(self._sounds.span_owners, self._group))

    def _backgrounds(self) -> Indices:
        return self._group[np.diff(self._sounds.span_bounds)[self._group] == 0]

    def _on_sounds(self, anchors: Indices, count: int) -> tuple[Indices, np.ndarray]:
        """Return pieces, and a frame of each at which a class sounds."""
        classes = self._sounds.spans[anchors, Span.CLASS]
        weights = np.bincount(classes)[classes] ** (CLASS_BALANCE - 1)
        chosen = self._random.choice(anchors, count, p=weights / weights.sum())
        spans = self._sounds.spans[chosen]
        return self._sounds.span_owners[chosen], self._random.uniform(spans[:, Span.FIRST_ROW], spans[:, Span.END_ROW])

    def _add_noise(self, order: NDArray[np.int32], has_noise: np.ndarray, levels: np.ndarray) -> None:
        rows, curves = self._noises(len(order))
        curves[:, 0] += levels
        order[:, Scene.NOISE_ROW] = np.where(has_noise, rows, NO_NOISE)
        order[:, Scene.NOISE_CURVE : Scene.NOISE_CURVE + CURVE_TERMS] = FIXED_ONE * curves

    def _noises(self, count: int) -> tuple[Indices, np.ndarray]:
        """Return where each scene's noise starts, and a curve that colours it and leaves its level at 0."""
        rows = self._random.integers(self._noise_rows, size=count)
        curves = self._random.uniform(NOISE_TILTS[0], NOISE_TILTS[1], (count, CURVE_TERMS))
        curves[:, 0] = -np.log(np.exp(curves @ curve_cosines(self._bands)).mean(axis=1))
        return rows, curves

    def _add_masks(self, order: NDArray[np.int32]) -> None:
        count = len(order)
        for column, size, share in (
            (Scene.TIME_MASK, self._times, MOST_TIME_MASK),
            (Scene.BAND_MASK, self._bands, MOST_BAND_MASK),
        ):
            widths = self._random.integers(round(share * size) + 1, size=count)
            widths *= self._random.random(count) < self.masked_share
            order[:, column] = self._random.integers(size - widths + 1)
            order[:, column + 1] = order[:, column] + widths


class ClipSceneDrawer(SceneDrawer):
    """For clips that each hold one sound. They are placed over a bed of other sounds or of noise."""

    sound_counts = (0.25, 0.55, 0.2, 0.0)
    bed_share = 0.8
    noise_share = 0.75
    masked_share = 0.5
    most_speed = 1.25
    most_tilt = 3 * DECIBEL
    most_band_shift = 0.04
    most_overrun = 0.7

    def _levels(self, pieces: Indices, is_used: np.ndarray, has_noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        levels = self._random.uniform(-12 * DECIBEL, 0, pieces.shape)
        levels[:, BED] = self._random.uniform(-35 * DECIBEL, -3 * DECIBEL, len(pieces))
        noise = self._random.uniform(-40 * DECIBEL, -5 * DECIBEL, len(pieces))
        return np.where(is_used, levels, OFF), np.where(has_noise, noise, OFF)

    def _noises(self, count: int) -> tuple[Indices, np.ndarray]:
        """Here the noise is a bank of different ones, which are coloured already."""
        rows = SEGMENT_ROWS * self._random.integers(self._noise_rows // SEGMENT_ROWS, size=count)
        return rows, self._random.uniform(-self.most_tilt, self.most_tilt, (count, CURVE_TERMS))
