"""Mixing training scenes, with their targets, from crops of a corpus that lies on the device.

The host draws `order`, an int32 table with a row per scene: the columns of `Scene`, and then those of `SceneCrop`
for each of its crops. Speeds, curves and the floor count in units of 1 / FIXED_ONE. A curve is the weights of
`cos(k * pi * band / (bands - 1))` for k from 0 to 3, and its sum is the natural log of a gain in power.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from aclib.backend.arrays import Clock, Images, Rows, Table
from aclib.backend.ops.conv import FIXED_ONE

MOST_CROPS = 4
NO_NOISE = -1
EVERY_CLASS = -1


class SpanKind(IntEnum):
    """What a span says about its class. The two negative kinds are also the values that stand for them in targets."""

    PRESENT = 1  # throughout the span
    UNEXAMINED = -1
    TAGGED = -2  # present somewhere in the span


class Span(IntEnum):
    """The columns of a table of spans."""

    FIRST_ROW = 0  # counted in `frames`
    END_ROW = 1  # the one after the last
    CLASS = 2  # or EVERY_CLASS
    KIND = 3
    COLUMNS = 4


class Scene(IntEnum):
    """The columns of `order` that concern a whole scene."""

    NOISE_ROW = 0  # where its noise starts, or NO_NOISE; after its last row the noise starts over
    NOISE_CURVE = 1  # to 4
    LOG_FLOOR = 5  # the natural log of the power that is added everywhere
    TIME_MASK = 6  # and 7: the first time that is set to zero, and the one after the last
    BAND_MASK = 8  # and 9
    COLUMNS = 10


class SceneCrop(IntEnum):
    """The columns of one crop. At time `t` it shows row `OFFSET + t * SPEED // FIXED_ONE` of its piece."""

    FIRST_ROW = 0  # of the piece, counted in `frames`
    LENGTH = 1  # of the piece; 0 if the crop is unused
    OFFSET = 2  # may be negative
    REPEATS = 3  # if 1 the piece repeats both ways; if 0 it adds neither sound nor targets beyond its ends
    SPEED = 4
    BAND_SHIFT = 5  # band `b` shows the piece's band `b + BAND_SHIFT`; beyond either end, the edge band repeats
    CURVE = 6  # to 9
    FIRST_SPAN = 10  # only these spans are looked at, each of them once
    END_SPAN = 11
    COLUMNS = 12


ORDER_COLUMNS = Scene.COLUMNS + MOST_CROPS * SceneCrop.COLUMNS


def empty_scenes(count: int) -> NDArray[np.int32]:
    """Return an order for the host to fill: no noise, no masks, and unused crops at their natural speed."""
    order = np.zeros((count, ORDER_COLUMNS), np.int32)
    order[:, Scene.NOISE_ROW] = NO_NOISE
    crops_of(order)[..., SceneCrop.SPEED] = FIXED_ONE
    return order


def crops_of(order: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return a writable view of the crops of an order on the host: `(scenes, MOST_CROPS, SceneCrop.COLUMNS)`."""
    return order[:, Scene.COLUMNS :].reshape(len(order), MOST_CROPS, SceneCrop.COLUMNS)


@dataclass(frozen=True)
class SceneSources:
    """What scenes are mixed from."""

    frames: Rows  # mel power, not logs: (rows, bands)
    noise: Rows  # likewise, with at least one row
    spans: Table  # (spans, Span.COLUMNS), in any order; there may be none


class SceneOps(ABC):
    @abstractmethod
    def gather_scenes(
        self, sources: SceneSources, order: Table, mean: float, scale: float, clock: Clock, out: Images, targets: Rows
    ) -> None:
        """Mix the clock's batch of `order`.

        `out` is `(batch, times, bands, 1)`, and gets `(log(crops + noise + floor) - mean) * scale`, or 0 under a mask.

        `targets` is fp32 of `(batch * times / stride, classes)`, where the stride follows from the shapes and must be
        whole. A target is the share of its `stride` times at which any crop shows a PRESENT span of the class. Where
        that is none, it is TAGGED if a crop shows such a span at any of them, else UNEXAMINED likewise, else 0.
        Masks do not change targets.
        """
