"""Statistics over a sliding window, which describe a sound whatever its phase within the window."""

from functools import reduce

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.io.records import StepRecord
from aclib.steps.step import Context, Step, repeat_edges

TEXTURE_LAGS = (1, 4, 16)


class PoolStats(Step):
    """For each value: its mean, its maximum above that, and the frame's own value above that.

    With `lags`, also its mean absolute change over each lag, and its mean absolute difference from the next value.
    """

    context: Context

    def __init__(self, record: StepRecord) -> None:
        super().__init__(record)
        self.window, self.lags = int(record.options["window"]), [int(lag) for lag in record.options["lags"]]
        if self.window % 2 == 0:
            raise AclibError(f"the window must be an odd number of frames, not {self.window}")
        self.lag_reach = (max(self.lags, default=0) + 1) // 2
        limits.check("the window in frames", self.window + 2 * self.lag_reach, limits.CONTEXT_FRAMES)
        limits.check("the number of values per frame", record.output_width, limits.WIDTH)
        self.context = (self.window // 2 + self.lag_reach,) * 2

    @classmethod
    def create(cls, width: int, window: int, texture: bool = False) -> "PoolStats":
        lags = list(TEXTURE_LAGS) if texture else []
        outputs = 3 * width + texture * ((len(lags) + 1) * width - 1)
        return cls(StepRecord("pool-stats", width, outputs, {"window": window, "lags": lags}))

    def apply(self, frames: Matrix) -> Matrix:
        padded = repeat_edges(frames, self.context)

        def moved(by: int) -> Matrix:
            return padded[self.lag_reach + by : len(padded) - self.lag_reach + by]

        def mean_of(values: Matrix) -> Matrix:
            return slide(np.add, values, self.window) / np.float32(self.window)

        mean = mean_of(moved(0))
        changes = [moved(lag - lag // 2) - moved(-(lag // 2)) for lag in self.lags]
        changes += [np.diff(moved(0))] if self.lags else []
        peak = slide(np.maximum, moved(0), self.window)
        return np.hstack([mean, peak - mean, frames - mean, *(mean_of(np.abs(change)) for change in changes)])


def slide(combine: np.ufunc, values: Matrix, window: int) -> Matrix:
    """Combine each `window` of consecutive rows. Unlike a running sum, this rounds alike in every block.

    Runs of 1, 2, 4, ... rows are built by doubling, and a window is one run for each bit of its length.
    """
    count = len(values) - window + 1
    parts, covered = [], 0
    for bit in range(window.bit_length()):
        run = 1 << bit
        if bit:
            values = combine(values[: -run // 2], values[run // 2 :])
        if window & run:
            parts.append(values[covered : covered + count])
            covered += run
    return reduce(combine, parts)
