"""A model's verdict on a whole clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SILENCE = "silence"  # the label of a clip that holds no sound at all


@dataclass(frozen=True)
class Prediction:
    label: str
    probability: float
    probabilities: dict[str, float]  # of every class, the likeliest first
    familiarity: float  # how like the label's training data the sound is
    known: bool  # whether that reaches the model's rejection threshold

    @classmethod
    def of_silence(cls, classes: Sequence[str]) -> "Prediction":
        return cls(SILENCE, 0.0, dict.fromkeys(classes, 0.0), familiarity=0.0, known=False)

    @property
    def is_silence(self) -> bool:
        return self.label == SILENCE and not self.probability


def ranked(classes: Sequence[str], probabilities: np.ndarray) -> dict[str, float]:
    """Return the probability of each class, the likeliest first."""
    return {classes[index]: float(probabilities[index]) for index in np.argsort(-probabilities, kind="stable")}
