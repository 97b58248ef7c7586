"""Operations of the CNN. Images are batch x time x frequency x channels, with 1 channel or a multiple of 8."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from aclib.backend.arrays import Array, Clock, Parameter

NORM_MOMENTUM, NORM_EPSILON = 0.1, 1e-5
CHANNEL_GROUP, MOST_CHANNELS = 8, 2048
FIXED_ONE, CURVE_TERMS = 1024, 4


class Crop(IntEnum):
    """The columns of a table of crops, all int32. Speeds and curves count in units of 1 / FIXED_ONE."""

    FIRST_ROW = 0  # of the clip
    LENGTH = 1
    OFFSET = 2  # into the clip, which repeats
    BAND_SHIFT = 3  # beyond either end, the edge band repeats
    TIME_MASK = 4  # and 5: the first row set to zero, and the one after the last
    BAND_MASK = 6  # and 7
    SPEED = 8  # the clip's rows per row of the crop
    CURVE = 9  # to 12: added to each row, as the weights of cos(k * pi * band / (bands - 1)) for k from 0
    NOISE_ROW = 13  # where the noise starts that is mixed in before the curve is added, or -1 for none
    NOISE_CURVE = 14  # to 17: added to the noise
    COLUMNS = 18


def curves_of(table: np.ndarray, column: int, bands: int) -> np.ndarray:
    """Return the curves whose weights start at `column` of a table on the host: `(..., bands)`."""
    cosines = np.cos(np.arange(CURVE_TERMS)[:, None] * np.linspace(0, np.pi, bands))
    return (table[..., column : column + CURVE_TERMS] @ cosines / FIXED_ONE).astype(np.float32)


class Pooling(NamedTuple):
    """The sides of a max-pooling window: each 2, or 1 for none."""

    time: int
    frequency: int


@dataclass(frozen=True)
class BlockWeights:
    gain: Parameter  # of the batch norm, per input channel
    shift: Parameter
    running_mean: Array
    running_variance: Array
    weights: Parameter  # outputs x 3 x 3 x inputs
    bias: Parameter
    slopes: Parameter  # of the PReLU, per output channel


class BlockOps(ABC):
    """Batch norm, 3 x 3 convolution with zero padding, PReLU and max pooling, fused as the device likes best."""

    def __init__(self, weights: BlockWeights, pooling: Pooling) -> None:
        self.w = weights
        self.pooling = pooling
        self.pool = pooling.frequency
        self.outputs, self.inputs = weights.weights.value.shape[0], weights.weights.value.shape[3]

    @abstractmethod
    def forward(self, x: Array, training: bool, y: Array) -> None:
        """Training uses the batch's moments and updates the running ones. Pooling drops an odd last row or column."""

    @abstractmethod
    def backward(self, x: Array, y: Array, delta: Array, input_delta: Array | None) -> None:
        """Every parameter's gradient for the last forward pass, and the input's unless it has one channel."""


class ConvOps(ABC):
    @abstractmethod
    def block(self, weights: BlockWeights, pooling: Pooling) -> BlockOps: ...

    @abstractmethod
    def gather_clips(
        self, frames: Array, labels: Array, order: Array, noise: Array, scale: float, clock: Clock, out: Array,
        out_labels: Array,
    ) -> None:  # fmt: skip
        """The clock's batch of `order`, a table of crops. Frames and noise are `scale` times logs of power."""

    @abstractmethod
    def average(self, x: Array, first: int, last: int, out: Array) -> None:
        """The mean of each image and channel over all frequencies and the times from `first` to `last`."""

    @abstractmethod
    def average_gradient(self, delta: Array, out: Array) -> None:
        """Of the average over whole images."""

    @abstractmethod
    def add_peak(self, x: Array, first: int, last: int, out: Array, winners: Array) -> None:
        """Add the largest mean over frequency among those times, and store its time in `winners` (fp32)."""

    @abstractmethod
    def add_peak_gradient(self, delta: Array, winners: Array, out: Array) -> None: ...
