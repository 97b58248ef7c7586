"""Random crops of clips, and random changes to them. The host draws the numbers; the training device applies them."""

import numpy as np
from numpy.typing import NDArray

from aclib.backend.ops.conv import FIXED_ONE, Crop

DECIBEL = np.log(10) / 10  # in the natural log of power
MOST_GAIN, MOST_TILT = 10 * DECIBEL, 4 * DECIBEL
MOST_SPEED = 1.25
MOST_BAND_SHIFT, MOST_BAND_MASK, MOST_TIME_MASK = 0.05, 0.15, 0.15  # as shares of the crop

Table = NDArray[np.int64]


def plain_crops(first_rows: Table, lengths: Table, rows: int, random: np.random.Generator) -> Table:
    crops = np.zeros((len(lengths), Crop.COLUMNS), np.int64)
    crops[:, Crop.FIRST_ROW], crops[:, Crop.LENGTH], crops[:, Crop.SPEED] = first_rows, lengths, FIXED_ONE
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
    curve = crops[:, Crop.CURVE :]
    ranges = np.array([MOST_GAIN, *(MOST_TILT / np.sqrt(np.arange(1, curve.shape[1])))])
    curve[...] = FIXED_ONE * scale * ranges * random.uniform(-1, 1, curve.shape)
