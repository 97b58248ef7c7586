"""A set of class GMMs as a step."""

import numpy as np

from aclib.backend.base import Backend
from aclib.core.arrays import Matrix
from aclib.gmm.mixture import Mixture
from aclib.io.records import EVIDENCE, StepRecord
from aclib.steps.step import Step


class LikelihoodRatios(Step):
    """Each class's log-likelihood less the UBM's."""

    on_device = True

    def __init__(self, record: StepRecord, backend: Backend) -> None:
        super().__init__(record)
        self._backend, self._classes = backend, tuple(record.options["classes"])
        self._mean, self._scale = record.arrays["input_mean"], record.arrays["input_scale"]
        names = ["ubm", *(f"class{number}" for number in range(len(self._classes)))]
        mixtures = [Mixture.from_arrays(record.arrays, name) for name in names]
        self._coefficients = backend.upload(np.concatenate([mixture.coefficients() for mixture in mixtures]))

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return self.record.class_columns

    def apply(self, frames: Matrix) -> Matrix:
        normalized = self._backend.upload((frames - self._mean) * self._scale)
        likelihoods = self._backend.mixtures.log_likelihoods(normalized, self._coefficients, len(self._classes) + 1)
        ratios = np.ascontiguousarray(likelihoods[:, 1:] - likelihoods[:, :1])
        if self.record.options["output"] != EVIDENCE:
            return ratios
        # A sound is familiar as far as its class explains it better than the UBM does.
        return np.hstack([ratios / np.float32(self.record.options.get("temperature", 1)), ratios])
