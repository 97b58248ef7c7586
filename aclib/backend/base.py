"""A device: its memory, its way of running steps, and its groups of operations."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from aclib.backend.arrays import Array, Clock, Parameter, Table
from aclib.backend.ops.conv import ConvOps
from aclib.backend.ops.dense import DenseOps
from aclib.backend.ops.losses import LossOps
from aclib.backend.ops.mixtures import MixtureOps
from aclib.backend.ops.scenes import SceneOps
from aclib.backend.ops.sequences import SequenceOps
from aclib.backend.ops.updates import UpdateOps
from aclib.core.arrays import Matrix

__all__ = ["Array", "Backend", "Clock", "Parameter", "Report"]

Report = Callable[[int], object]


class Backend(ABC):
    description: str
    memory_budget: int  # bytes for training data, unless the user says otherwise
    bytes_per_value: int  # in the working precision

    @property
    @abstractmethod
    def dense(self) -> DenseOps: ...

    @property
    @abstractmethod
    def losses(self) -> LossOps: ...

    @property
    @abstractmethod
    def updates(self) -> UpdateOps: ...

    @property
    @abstractmethod
    def conv(self) -> ConvOps: ...

    @property
    @abstractmethod
    def sequences(self) -> SequenceOps: ...

    @property
    @abstractmethod
    def scenes(self) -> SceneOps: ...

    @property
    @abstractmethod
    def mixtures(self) -> MixtureOps: ...

    @abstractmethod
    def zeros(self, *shape: int, fp32: bool = False) -> Array:
        """Return zeros in the working precision, or in fp32."""

    @abstractmethod
    def write(self, out: Array, values: np.ndarray) -> None:
        """Copy host values into an array from `zeros`."""

    @abstractmethod
    def integers(self, values: np.ndarray) -> Table:
        """Return a copy of a host array of integers, with the same type."""

    @abstractmethod
    def download(self, array: Array) -> Matrix:
        """Return a copy on the host, in fp32."""

    @abstractmethod
    def repeat(self, step: Callable[[], None], count: int, clock: Clock, report: Report = int) -> None:
        """Run `step` and advance the clock, `count` times. Python may see only the first two calls.

        `report` hears now and then how many more steps are done.
        """

    @abstractmethod
    def on_side_stream(self) -> AbstractContextManager[None]:
        """Let the work inside overlap the rest of the step.

        The rest must not touch what this work writes, nor change what it reads.
        """

    def row_bytes(self, columns: int, fp32: bool = False) -> int:
        """Return the memory that one row of a matrix from `zeros` takes, with any padding."""
        return columns * (4 if fp32 else self.bytes_per_value)

    def alone(self) -> "Backend | None":
        """Return a backend like this on one thread, if several can work side by side. Short clips run best that way."""
        return None

    def upload(self, values: np.ndarray, fp32: bool = True) -> Array:
        out = self.zeros(*values.shape, fp32=fp32)
        self.write(out, values)
        return out

    def parameter(self, *shape: int, in_products: bool = False) -> Parameter:
        """Return a parameter of zeros. Weights that are `in_products` get an operand in the working precision."""
        value = self.zeros(*shape, fp32=True)
        operand = self.zeros(*shape) if in_products and self.bytes_per_value < 4 else value
        return Parameter(value, operand, self.zeros(*shape, fp32=True))

    def assign(self, parameter: Parameter, values: np.ndarray) -> None:
        self.write(parameter.value, values)
        if parameter.operand is not parameter.value:
            self.write(parameter.operand, values)
