"""Time derivatives, as Kaldi computes them."""

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.io.records import StepRecord
from aclib.steps.step import Context, Step, repeat_edges


class Deltas(Step):
    """Each order is one filter over the original frames, so the edges repeat once and not per order."""

    context: Context

    def __init__(self, record: StepRecord) -> None:
        super().__init__(record)
        order, window = int(record.options["order"]), int(record.options["window"])
        limits.check("the context in frames", order * window, limits.CONTEXT_FRAMES)
        self.context = (order * window, order * window)
        offsets = np.arange(-window, window + 1)
        self.filters = [np.ones(1)]
        for _ in range(order):
            self.filters.append(np.convolve(self.filters[-1], offsets / (offsets @ offsets)))

    @classmethod
    def create(cls, width: int, order: int = 2, window: int = 2) -> "Deltas":
        return cls(StepRecord("deltas", width, width * (order + 1), {"order": order, "window": window}))

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple("d_" * order + name for order in range(len(self.filters)) for name in input_columns)

    def apply(self, frames: Matrix) -> Matrix:
        padded, count = repeat_edges(frames, self.context), len(frames)
        orders, term = [frames], np.empty_like(frames)
        for taps in self.filters[1:]:
            orders.append(np.zeros_like(frames))
            for first, tap in enumerate(taps.tolist(), self.context[0] - len(taps) // 2):
                orders[-1] += np.multiply(padded[first : first + count], tap, out=term)
        return np.hstack(orders)
