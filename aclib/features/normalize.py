"""Mean and variance normalisation."""

from collections.abc import Iterable

import numpy as np

from aclib.core.arrays import Matrix
from aclib.io.records import StepRecord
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


class NormalizeUtterance(Step):
    context = None

    @classmethod
    def create(cls, width: int, variance: bool = True) -> "NormalizeUtterance":
        return cls(StepRecord("normalize", width, width, {"variance": variance}))

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return input_columns

    def apply(self, frames: Matrix) -> Matrix:
        mean, scale = mean_and_scale([frames])
        return (frames - mean) * scale if self.record.options["variance"] else frames - mean
