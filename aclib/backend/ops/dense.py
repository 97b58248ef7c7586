"""Operations of fully connected layers and RBMs. Rows are examples; weights are outputs x inputs."""

from abc import ABC, abstractmethod
from enum import IntEnum

from aclib.backend.arrays import Array, Clock
from aclib.core.arrays import Matrix


class Activation(IntEnum):
    LINEAR = 0
    SIGMOID = 1
    RELU = 2


class DenseOps(ABC):
    @abstractmethod
    def normalize(self, frames: Matrix, mean: Array, scale: Array, out: Array) -> None:
        """Bring host frames to the device as `(frames - mean) * scale`."""

    @abstractmethod
    def gather(self, frames: Array, labels: Array, order: Array, clock: Clock, out: Array, out_labels: Array) -> None:
        """The rows and labels that the clock's batch of `order` names."""

    @abstractmethod
    def affine(
        self, x: Array, weights: Array, bias: Array, activation: Activation, out: Array, transposed: bool = False
    ) -> None:
        """`activation(x @ weights.T + bias)`, or with `weights` itself if `transposed`."""

    @abstractmethod
    def affine_dropout(
        self, x: Array, weights: Array, bias: Array, activation: Activation, keep: float, clock: Clock, layer_seed: int,
        out: Array,
    ) -> None:  # fmt: skip
        """`affine`; then each value is divided by `keep` with that probability, and is otherwise zero."""

    @abstractmethod
    def dropout(self, values: Array, keep: float, clock: Clock, layer_seed: int) -> None:
        """The second half of `affine_dropout`, in place. The same clock and layer_seed drop the same places."""

    @abstractmethod
    def sample(self, probabilities: Array, clock: Clock, out: Array) -> None:
        """Bernoulli draws. Both backends draw the same numbers from the same clock."""

    @abstractmethod
    def activation_gradient(self, delta: Array, y: Array, activation: Activation, keep: float, sums: Array) -> None:
        """Take `delta` back through the dropout and activation that gave `y`, in place, and sum its columns."""

    @abstractmethod
    def input_gradient(self, delta: Array, weights: Array, out: Array) -> None:
        """`delta @ weights`."""

    @abstractmethod
    def weight_gradient(self, delta: Array, x: Array, out: Array, subtract: bool = False) -> None:
        """Store `delta.T @ x`, or subtract it from `out`."""

    @abstractmethod
    def column_means(self, x: Array, out: Array) -> None: ...

    @abstractmethod
    def column_differences(self, a: Array, b: Array, sums: Array, squares: Array) -> None:
        """Store the column sums of `a - b`, and add those of its square to `squares`."""
