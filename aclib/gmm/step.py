"""A set of class GMMs as a step."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from aclib.backend.base import Backend
from aclib.core.arrays import Matrix
from aclib.gmm.mixture import Mixture
from aclib.io.records import StepRecord
from aclib.steps.classifier import EVIDENCE, Classifier


@dataclass(frozen=True)
class GmmOptions:
    components: int
    variance_floor: float
    digest: str
    classes: tuple[str, ...] = ()  # a UBM has none
    output: Literal["log-likelihood-ratios", "evidence"] = "log-likelihood-ratios"
    temperature: float = 1.0


class LikelihoodRatios(Classifier[GmmOptions]):
    """Each class's log-likelihood less the UBM's."""

    kind = "gmm"
    options_type = GmmOptions
    uncalibrated_familiarity = 0.0

    def __init__(self, record: StepRecord, backend: Backend | None = None) -> None:
        super().__init__(record)
        assert backend is not None
        self._backend = backend
        self.classes = self.options.classes
        self._mean = self.array("input_mean", self.input_width)
        self._scale = self.array("input_scale", self.input_width)
        names = ["ubm", *(f"class{number}" for number in range(len(self.classes)))]
        mixtures = [
            Mixture.from_arrays(record.arrays, name, self.options.components, self.input_width) for name in names
        ]
        self._coefficients = backend.upload(np.concatenate([mixture.coefficients() for mixture in mixtures]))

    @property
    def decision_rule(self) -> str:
        return "one-class"

    @property
    def output_width(self) -> int:
        return len(self.classes)

    def transform(self, window: Matrix) -> Matrix:
        normalized = self._backend.upload((window - self._mean) * self._scale)
        likelihoods = self._backend.mixtures.log_likelihoods(normalized, self._coefficients, len(self.classes) + 1)
        ratios = np.ascontiguousarray(likelihoods[:, 1:] - likelihoods[:, :1])
        if self.options.output != EVIDENCE:
            return ratios
        # A sound is familiar as far as its class explains it better than the UBM does.
        return np.hstack([ratios / np.float32(self.options.temperature), ratios])
