"""Mean and variance normalisation."""

from collections.abc import Iterable

import numpy as np

from aclib.io.records import Matrix, StepRecord
from aclib.step import Step

SMALLEST_DEVIATION = 1e-4  # below it lies rounding noise, which must not be blown up


def mean_and_scale(matrices: Iterable[Matrix]) -> tuple[Matrix, Matrix]:
    """For `(frames - mean) * scale`, in one pass. A constant value keeps the scale 1."""
    count, mean, squares = 0, np.float64(0), np.float64(0)
    for frames in matrices:
        own_mean = frames.mean(axis=0, dtype=np.float64)
        deviations = frames - own_mean.astype(np.float32)
        total = count + len(frames)
        squares = squares + np.square(deviations, out=deviations).sum(axis=0, dtype=np.float64)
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
