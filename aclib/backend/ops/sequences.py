"""Operations on sequences, for networks that give an output per frame.

A batch of sequences is a plain matrix of `(batch * times, columns)`, one sequence after another, so that the dense
operations do its products. A convolution over time is `splice_times` and then `DenseOps.affine`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from aclib.backend.arrays import Images, Parameter, Rows, Vector

SPLICED_TIMES = 3


@dataclass(frozen=True)
class NormWeights:
    """The weights of a batch norm, each with a value per column."""

    gain: Parameter
    shift: Parameter
    running_mean: Vector
    running_variance: Vector


class NormOps(ABC):
    """Batch norm over rows, followed by ReLU. It keeps the moments of its last forward pass for the backward pass."""

    def __init__(self, weights: NormWeights) -> None:
        self.weights = weights

    @abstractmethod
    def forward(self, x: Rows, training: bool, y: Rows) -> None:
        """Training uses the batch's moments and updates the running ones; inference uses the running ones."""

    @abstractmethod
    def backward(self, x: Rows, y: Rows, delta: Rows, input_delta: Rows) -> None:
        """Store the gradients of the gain, the shift and `x` after a pass in training. `input_delta` may be `delta`."""


class SequenceOps(ABC):
    @abstractmethod
    def images_to_rows(self, images: Images, out: Rows) -> None:
        """Copy `(batch, times, bands, channels)` to `(batch * times, bands * channels)`."""

    @abstractmethod
    def rows_to_images(self, rows: Rows, out: Images) -> None:
        """Copy the other way, which is also the gradient of `images_to_rows`."""

    @abstractmethod
    def splice_times(self, x: Rows, times: int, dilation: int, out: Rows) -> None:
        """Give row `t` of each sequence the rows `t - dilation`, `t` and `t + dilation`, side by side in that order.

        Rows beyond the ends of its own sequence are zeros. `out` is `(batch * times, 3 * columns)`.
        """

    @abstractmethod
    def splice_times_gradient(self, delta: Rows, times: int, dilation: int, out: Rows) -> None:
        """Take `(batch * times, 3 * columns)` back through `splice_times`, and store it in `out`."""

    @abstractmethod
    def add(self, a: Rows, b: Rows, out: Rows) -> None:
        """Store `a + b`. `out` may be either of them."""

    @abstractmethod
    def norm(self, weights: NormWeights) -> NormOps:
        """Make the operations of one layer. Call this once for the layer, and not during a step."""
