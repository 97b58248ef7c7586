"""Time derivatives, as Kaldi computes them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.steps.onnx_graph import Graph, Value
from aclib.steps.step import Step
from aclib.steps.streaming import Context


@dataclass(frozen=True)
class DeltaOptions:
    order: int = 2
    window: int = 2  # frames to either side, for each order

    def __post_init__(self) -> None:
        limits.check_size("the window", self.window, limits.CONTEXT_FRAMES)
        limits.check("the context in frames", self.order * self.window, limits.CONTEXT_FRAMES)

    @property
    def reach(self) -> int:
        return self.order * self.window


class Deltas(Step[DeltaOptions]):
    """Each order is one filter over the original frames, so the edges repeat once and not per order."""

    kind = "deltas"
    options_type = DeltaOptions

    @classmethod
    def create(cls, width: int, order: int = 2, window: int = 2) -> "Deltas":
        return cls.of(width, DeltaOptions(order, window))

    @property
    def context(self) -> Context:
        return self.options.reach, self.options.reach

    @property
    def output_width(self) -> int:
        return self.input_width * (self.options.order + 1)

    @cached_property
    def _filters(self) -> list[np.ndarray]:
        """The taps of each order, from the frame itself on."""
        offsets = np.arange(-self.options.window, self.options.window + 1)
        filters = [np.ones(1)]
        for _ in range(self.options.order):
            filters.append(np.convolve(filters[-1], offsets / (offsets @ offsets)))
        return filters

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple("d_" * order + name for order in range(self.options.order + 1) for name in input_columns)

    def transform(self, window: Matrix) -> Matrix:
        reach = self.options.reach
        count = len(window) - 2 * reach
        orders = [window[reach : reach + count]]
        term = np.empty_like(orders[0])
        for taps in self._filters[1:]:
            orders.append(np.zeros_like(term))
            for first, tap in enumerate(taps.tolist(), reach - len(taps) // 2):
                orders[-1] += np.multiply(window[first : first + count], tap, out=term)
        return np.hstack(orders)

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        reach = self.options.reach
        filters = np.array([np.pad(taps, reach - len(taps) // 2) for taps in self._filters])
        return graph("Flatten", graph("MatMul", filters, graph.neighbours(x, np.arange(-reach, reach + 1))))
