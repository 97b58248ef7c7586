"""Operations of fully connected layers and RBMs. Rows are examples, and weights are `(outputs, inputs)`."""

from abc import ABC, abstractmethod
from enum import IntEnum

from aclib.backend.arrays import Clock, Rows, Table, Vector
from aclib.core.arrays import Matrix


class Activation(IntEnum):
    LINEAR = 0
    SIGMOID = 1
    RELU = 2


class DenseOps(ABC):
    @abstractmethod
    def normalize(self, frames: Matrix, mean: Vector, scale: Vector, out: Rows) -> None:
        """Bring host frames to the device as `(frames - mean) * scale`."""

    @abstractmethod
    def gather(self, frames: Rows, labels: Table, order: Table, clock: Clock, out: Rows, out_labels: Table) -> None:
        """Copy the rows and labels that the clock's batch of `order` names. A batch has `len(out)` entries."""

    @abstractmethod
    def affine(
        self, x: Rows, weights: Rows, bias: Vector, activation: Activation, out: Rows, transposed: bool = False
    ) -> None:
        """Store `activation(x @ weights.T + bias)`, or if `transposed` the same with `weights` itself."""

    @abstractmethod
    def affine_dropout(
        self, x: Rows, weights: Rows, bias: Vector, activation: Activation, keep: float, clock: Clock, layer_seed: int,
        out: Rows,
    ) -> None:  # fmt: skip
        """Do `affine`, and then divide each value by `keep` with that probability, and otherwise set it to zero."""

    @abstractmethod
    def dropout(self, values: Rows, keep: float, clock: Clock, layer_seed: int) -> None:
        """Do the second half of `affine_dropout`, in place. The same clock and seed drop the same places."""

    @abstractmethod
    def sample(self, probabilities: Rows, clock: Clock, out: Rows) -> None:
        """Store a Bernoulli draw for each probability. Both backends draw the same numbers from the same clock."""

    @abstractmethod
    def activation_gradient(self, delta: Rows, y: Rows, activation: Activation, keep: float, sums: Vector) -> None:
        """Take `delta` back through the dropout and activation that gave `y`, in place, and sum its columns."""

    @abstractmethod
    def input_gradient(self, delta: Rows, weights: Rows, out: Rows) -> None:
        """Store `delta @ weights`: `(rows, inputs)`."""

    @abstractmethod
    def weight_gradient(self, delta: Rows, x: Rows, out: Rows, subtract: bool = False) -> None:
        """Store `delta.T @ x`, or subtract it from `out`."""

    @abstractmethod
    def column_means(self, x: Rows, out: Vector) -> None:
        """Store the mean of each column."""

    @abstractmethod
    def column_differences(self, a: Rows, b: Rows, sums: Vector, squares: Vector) -> None:
        """Store the column sums of `a - b`, and add those of its square to `squares`."""
