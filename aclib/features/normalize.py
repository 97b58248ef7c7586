"""Mean and variance normalisation."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from aclib.core.arrays import Matrix
from aclib.steps.onnx_graph import DOUBLE, FLOAT, Graph, Value
from aclib.steps.step import Step

ROWS_PER_SUM = 2048
SMALLEST_DEVIATION = 1e-4  # below it lies rounding noise, which must not be blown up


def mean_and_scale(matrices: Iterable[Matrix]) -> tuple[Matrix, Matrix]:
    """For `(frames - mean) * scale`, in one pass. A constant value keeps the scale 1."""
    count, mean, squares = 0, np.float64(0), np.float64(0)
    for frames in (
        part for matrix in matrices for part in np.split(matrix, range(ROWS_PER_SUM, len(matrix), ROWS_PER_SUM))
    ):
        # Sums of a few rows' distances from the first are accurate in float32, where BLAS is fast.
        ones, deviations = np.ones(len(frames), np.float32), frames - frames[0]
        shift = ones @ deviations / len(frames)
        deviations -= shift
        own_mean, total = frames[0].astype(np.float64) + shift, count + len(frames)
        squares = squares + (ones @ np.square(deviations, out=deviations)).astype(np.float64)
        squares = squares + (own_mean - mean) ** 2 * (count * len(frames) / total)
        count, mean = total, mean + (own_mean - mean) * (len(frames) / total)
    deviation = np.sqrt(squares / count)
    scale = 1 / np.where(deviation > SMALLEST_DEVIATION, deviation, 1)
    return np.asarray(mean, np.float32), np.asarray(scale, np.float32)


@dataclass(frozen=True)
class NormalizeOptions:
    variance: bool = True


class NormalizeUtterance(Step[NormalizeOptions]):
    kind = "normalize"
    options_type = NormalizeOptions
    needs_whole = True

    @classmethod
    def create(cls, width: int, variance: bool = True) -> "NormalizeUtterance":
        return cls.of(width, NormalizeOptions(variance))

    @property
    def output_width(self) -> int:
        return self.input_width

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return input_columns

    def transform(self, window: Matrix) -> Matrix:
        mean, scale = mean_and_scale([window])
        return (window - mean) * scale if self.options.variance else window - mean

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        # In float64, so that a constant value's deviation stays below the threshold.
        mean = graph("ReduceMean", graph("Cast", x, to=DOUBLE), axes=[0])
        centred = graph("Sub", x, graph("Cast", mean, to=FLOAT))
        if not self.options.variance:
            return centred
        deviation = graph("Sqrt", graph("ReduceMean", graph("Mul", centred, centred), axes=[0]))
        return graph("Div", centred, graph("Where", graph("Greater", deviation, SMALLEST_DEVIATION), deviation, 1.0))
