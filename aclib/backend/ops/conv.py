"""Operations of convolutional networks, on images of `(batch, times, bands, channels)`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from aclib.backend.arrays import Clock, Images, Parameter, Rows, Table, Vector

NORM_MOMENTUM = 0.1
NORM_EPSILON = 1e-5
CHANNEL_GROUP = 8  # kernels take this many channels at once
MOST_CHANNELS = 2048
FIXED_ONE = 1024  # what stands for 1.0 in a table of integers
CURVE_TERMS = 4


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


def curve_cosines(bands: int) -> np.ndarray:
    """Return the cosines that a curve weights: `(CURVE_TERMS, bands)`."""
    return np.cos(np.arange(CURVE_TERMS)[:, None] * np.linspace(0, np.pi, bands))


def curves_of(table: np.ndarray, column: int, bands: int) -> np.ndarray:
    """Return the curves whose weights start at `column` of a table on the host: `(..., bands)`."""
    return (table[..., column : column + CURVE_TERMS] @ curve_cosines(bands) / FIXED_ONE).astype(np.float32)


class Pooling(NamedTuple):
    """The sides of a max-pooling window: each 2, or 1 for none."""

    time: int
    frequency: int


@dataclass(frozen=True)
class BlockWeights:
    gain: Parameter  # of the batch norm, per input channel
    shift: Parameter
    running_mean: Vector
    running_variance: Vector
    weights: Parameter  # (outputs, 3, 3, inputs)
    bias: Parameter
    slopes: Parameter  # of the PReLU, per output channel


class BlockOps(ABC):
    """Batch norm, 3 x 3 convolution with zero padding, PReLU and max pooling, fused as the device likes best."""

    def __init__(self, weights: BlockWeights, pooling: Pooling) -> None:
        self.weights = weights
        self.pooling = pooling
        self.outputs, _, _, self.inputs = weights.weights.value.shape

    @abstractmethod
    def forward(self, x: Images, training: bool, y: Images) -> None:
        """Store the block's output: `(batch, times // pooling.time, bands // pooling.frequency, outputs)`.

        Training uses the batch's moments and updates the running ones; inference uses the running ones.
        """

    @abstractmethod
    def backward(self, x: Images, y: Images, delta: Images, input_delta: Images | None) -> None:
        """Store every parameter's gradient for the last forward pass, and the input's unless it has one channel."""


class ConvOps(ABC):
    @abstractmethod
    def block(self, weights: BlockWeights, pooling: Pooling) -> BlockOps:
        """Make the operations of one block. Call this once for the layer, and not during a step."""

    @abstractmethod
    def gather_clips(
        self, frames: Rows, labels: Table, order: Table, noise: Rows, scale: float, clock: Clock, out: Images,
        out_labels: Table,
    ) -> None:  # fmt: skip
        """Cut the clock's batch of `order`, whose columns are those of `Crop`, into `(batch, times, bands, 1)`.

        `frames` and `noise` are `scale` times logs of power, and `labels` has an entry for each row of `frames`.
        """

    @abstractmethod
    def average(self, x: Images, first: int, last: int, out: Rows) -> None:
        """Store the mean over all bands and the times from `first` to `last`: `(batch, channels)`."""

    @abstractmethod
    def average_gradient(self, delta: Rows, out: Images) -> None:
        """Store the gradient of an `average` over whole images."""

    @abstractmethod
    def add_peak(self, x: Images, first: int, last: int, out: Rows, winners: Rows) -> None:
        """Add the largest mean over bands among those times to `out`, and store its time in the fp32 `winners`."""

    @abstractmethod
    def add_peak_gradient(self, delta: Rows, winners: Rows, out: Images) -> None:
        """Add the gradient of `add_peak` to `out`."""
