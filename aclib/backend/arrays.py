"""Names for arrays on a device, which say what each holds, and the bundles of them that training passes around.

Algorithms read such an array's shape and slice its first axis. All else goes through operations, because each
device has its own array class and layout. Values are in the working precision unless an operation says fp32.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

Array: TypeAlias = Any
"""Of any rank."""

Rows: TypeAlias = Array
"""A matrix with a row per example, frame or output unit: `(rows, columns)`."""

Images: TypeAlias = Array
"""`(batch, times, bands, channels)`, with 1 channel or a multiple of 8."""

Vector: TypeAlias = Array
"""An fp32 value for each row, column or channel of another array: `(size,)`."""

Table: TypeAlias = Array
"""Integers from `Backend.integers`, int32 unless stated: `(entries,)` or `(entries, columns)`."""


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step


@dataclass(frozen=True)
class Parameter:
    value: Array  # fp32
    operand: Array  # what products read: `value` itself, or a bf16 copy that updates keep in step
    gradient: Array  # fp32, of the loss summed over the batch


@dataclass(frozen=True)
class Clock:
    """What changes from one step to the next, kept on the device so that a captured step can be replayed."""

    position: Table  # one entry, which indexes the others
    rates: Vector
    adam_rates: Vector  # with Adam's bias corrections folded in
    seeds: Table  # uint32
