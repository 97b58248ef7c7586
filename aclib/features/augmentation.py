"""Random crops of clips, and random changes to them. The host draws the numbers; the training device applies them."""

import numpy as np
from numpy.typing import NDArray

from aclib.backend.ops.conv import CURVE_TERMS, FIXED_ONE, Crop, curves_of
from aclib.core.arrays import Matrix
from aclib.features.frontend import FrontEnd

DECIBEL = np.log(10) / 10  # in the natural log of power
MOST_GAIN, MOST_TILT = 10 * DECIBEL, 4 * DECIBEL
MOST_SPEED = 1.25
MOST_BAND_SHIFT, MOST_BAND_MASK, MOST_TIME_MASK = 0.05, 0.15, 0.15  # as shares of the crop
NOISY_SHARE, NOISE_ROWS = 0.5, 512
NOISE_BELOW_SOUND = (5 * DECIBEL, 30 * DECIBEL)
NOISE_TILTS = DECIBEL * np.array([[0, -2, -4, -4], [0, 16, 6, 4]])  # real noise is mostly low

Table = NDArray[np.int64]


def plain_crops(first_rows: Table, lengths: Table, rows: int, random: np.random.Generator) -> Table:
    crops = np.zeros((len(lengths), Crop.COLUMNS), np.int64)
    crops[:, Crop.FIRST_ROW], crops[:, Crop.LENGTH], crops[:, Crop.SPEED] = first_rows, lengths, FIXED_ONE
    crops[:, Crop.NOISE_ROW] = -1
    crops[:, Crop.OFFSET] = random.integers(np.maximum(lengths - rows, 0) + 1)
    return crops


def augment(crops: Table, rows: int, bands: int, scale: float, random: np.random.Generator) -> None:
    """Change speed, pitch, gain and tilt, and mask some times and bands. `scale` is that of the log spectra."""
    count, lengths = len(crops), crops[:, Crop.LENGTH]
    crops[:, Crop.SPEED] = FIXED_ONE * MOST_SPEED ** random.uniform(-1, 1, count)
    spare = lengths - rows * crops[:, Crop.SPEED] // FIXED_ONE
    crops[:, Crop.OFFSET] = random.integers(np.where(spare > 0, spare, lengths))
    shift = round(MOST_BAND_SHIFT * bands)
    crops[:, Crop.BAND_SHIFT] = random.integers(-shift, shift + 1, count)
    for column, size, share in ((Crop.TIME_MASK, rows, MOST_TIME_MASK), (Crop.BAND_MASK, bands, MOST_BAND_MASK)):
        widths = random.integers(round(share * size) + 1, size=count)
        crops[:, column] = random.integers(size - widths + 1)
        crops[:, column + 1] = crops[:, column] + widths
    curve = crops[:, Crop.CURVE : Crop.CURVE + CURVE_TERMS]
    ranges = np.array([MOST_GAIN, *(MOST_TILT / np.sqrt(np.arange(1, curve.shape[1])))])
    curve[...] = FIXED_ONE * scale * ranges * random.uniform(-1, 1, curve.shape)


def noise_spectra(front_end: FrontEnd, rows: int) -> Matrix:
    """The log spectra of white noise about their mean, for crops of so many rows."""
    samples = np.random.default_rng(0).standard_normal((NOISE_ROWS + rows + 4) * front_end.shift, np.float32)
    spectra = front_end.apply(samples)[2:-2]
    return spectra - mean_level(spectra)


def mean_level(spectra: Matrix) -> float:
    """The log of the mean power."""
    top = float(spectra.max())
    return top + float(np.log(np.exp(spectra - top).mean()))


def add_noise(crops: Table, levels: np.ndarray, bands: int, scale: float, random: np.random.Generator) -> None:
    """Put some of the sounds, of these mean levels, over steady noise, as they would be in a long recording."""
    count = len(crops)
    crops[:, Crop.NOISE_ROW] = np.where(random.random(count) < NOISY_SHARE, random.integers(NOISE_ROWS, size=count), -1)
    curve = crops[:, Crop.NOISE_CURVE : Crop.NOISE_CURVE + CURVE_TERMS]
    curve[...] = FIXED_ONE * scale * random.uniform(NOISE_TILTS[0], NOISE_TILTS[1], curve.shape)
    tilted = np.log(np.exp(curves_of(crops, Crop.NOISE_CURVE, bands) / scale).mean(axis=1))
    curve[:, 0] = FIXED_ONE * scale * (levels - tilted - random.uniform(*NOISE_BELOW_SOUND, count))
