"""Statistics over a sliding window, which describe a sound whatever its phase within the window."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.steps.onnx_graph import Graph, Value
from aclib.steps.step import Step
from aclib.steps.streaming import Context

TEXTURE_LAGS = (1, 4, 16)


@dataclass(frozen=True)
class PoolOptions:
    window: int  # in frames
    lags: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.window < 1 or self.window % 2 == 0:
            raise AclibError(f"the window must be an odd number of frames, not {self.window}")
        limits.check_size("the shortest lag", min(self.lags, default=1), limits.CONTEXT_FRAMES)
        limits.check("the window in frames", self.window + 2 * self.lag_reach, limits.CONTEXT_FRAMES)

    @property
    def lag_reach(self) -> int:
        """How far the changes look to either side of a frame."""
        return (max(self.lags, default=0) + 1) // 2


class PoolStats(Step[PoolOptions]):
    """For each value: its mean, its maximum above that, and the frame's own value above that.

    With `lags`, also its mean absolute change over each lag, and its mean absolute difference from the next value.
    """

    kind = "pool-stats"
    options_type = PoolOptions

    @classmethod
    def create(cls, width: int, window: int, texture: bool = False) -> "PoolStats":
        return cls.of(width, PoolOptions(window, TEXTURE_LAGS if texture else ()))

    @property
    def context(self) -> Context:
        reach = self.options.window // 2 + self.options.lag_reach
        return reach, reach

    @property
    def output_width(self) -> int:
        lags = len(self.options.lags)
        texture = (lags + 1) * self.input_width - 1 if lags else 0
        return 3 * self.input_width + texture

    def transform(self, window: Matrix) -> Matrix:
        size, lags, lag_reach = self.options.window, self.options.lags, self.options.lag_reach

        def moved(by: int) -> Matrix:
            return window[lag_reach + by : len(window) - lag_reach + by]

        def mean_of(values: Matrix) -> Matrix:
            return slide(np.add, values, size) / np.float32(size)

        mean = mean_of(moved(0))
        peak = slide(np.maximum, moved(0), size)
        own = window[self.context[0] :][: len(mean)]
        changes = [moved(lag - lag // 2) - moved(-(lag // 2)) for lag in lags]
        if lags:
            changes.append(np.diff(moved(0)))
        return np.hstack([mean, peak - mean, own - mean, *(mean_of(np.abs(change)) for change in changes)])

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        size, lags = self.options.window, self.options.lags

        def moved(by: int) -> Value:
            return graph.with_edges(x, size // 2 - by, size // 2 + by)

        centre = moved(0)
        mean = graph.slide("AveragePool", centre, size)
        peak = graph.slide("MaxPool", centre, size)
        changes = [graph("Sub", moved(lag - lag // 2), moved(-(lag // 2))) for lag in lags]
        if lags:
            upper = graph("Slice", centre, [1], [self.input_width], [1])
            lower = graph("Slice", centre, [0], [self.input_width - 1], [1])
            changes.append(graph("Sub", upper, lower))
        texture = [graph.slide("AveragePool", graph("Abs", change), size) for change in changes]
        return graph("Concat", mean, graph("Sub", peak, mean), graph("Sub", x, mean), *texture, axis=1)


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
