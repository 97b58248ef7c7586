"""Operations of the CNN. Images are batch x time x frequency x channels, with 1 channel or a multiple of 8."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from aclib.backend.base import Array, Clock, Parameter

NORM_MOMENTUM, NORM_EPSILON = 0.1, 1e-5
CHANNEL_GROUP, MOST_CHANNELS = 8, 2048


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

    def __init__(self, weights: BlockWeights, pool: int) -> None:
        self.w, self.pool = weights, pool
        self.outputs, self.inputs = weights.weights.value.shape[0], weights.weights.value.shape[3]

    @abstractmethod
    def forward(self, x: Array, training: bool, y: Array) -> None:
        """Training uses the batch's moments and updates the running ones. Pooling drops an odd last row or column."""

    @abstractmethod
    def backward(self, x: Array, y: Array, delta: Array, input_delta: Array | None) -> None:
        """Every parameter's gradient for the last forward pass, and the input's unless it has one channel."""


class ConvOps(ABC):
    @abstractmethod
    def block(self, weights: BlockWeights, pool: int) -> BlockOps:
        """`pool` is the side of the pooling window: 2, or 1 for none."""

    @abstractmethod
    def gather_clips(
        self, frames: Array, labels: Array, order: Array, clock: Clock, out: Array, out_labels: Array
    ) -> None:
        """The clock's batch of `order`, whose rows are a clip's first frame, its length and where its crop starts.

        A clip shorter than `out` repeats.
        """

    @abstractmethod
    def average(self, x: Array, first: int, last: int, out: Array) -> None:
        """The mean of each image and channel over all frequencies and the times from `first` to `last`."""

    @abstractmethod
    def average_gradient(self, delta: Array, out: Array) -> None:
        """Of the average over whole images."""
