"""A model's verdict on a whole clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SILENCE = "silence"  # the label of a clip that holds no sound at all
NO_TAG = "none"  # and of one in which a detector finds none of its classes


@dataclass(frozen=True)
class Prediction:
    label: str
    probability: float
    probabilities: dict[str, float]  # of every class, the likeliest first
    familiarity: float  # how like the label's training data the sound is
    known: bool  # whether that reaches the model's rejection threshold
    tags: tuple[str, ...] | None = None  # of a detector: every class that is present, the likeliest first

    def silenced(self) -> "Prediction":
        """Return the same kind of verdict for a clip without sound."""
        tags = None if self.tags is None else ()
        return Prediction(SILENCE, 0.0, dict.fromkeys(self.probabilities, 0.0), familiarity=0.0, known=False, tags=tags)

    @property
    def is_silence(self) -> bool:
        return self.label == SILENCE and not self.probability


def ranked(classes: Sequence[str], probabilities: np.ndarray) -> dict[str, float]:
    """Return the probability of each class, the likeliest first."""
    return {classes[index]: float(probabilities[index]) for index in np.argsort(-probabilities, kind="stable")}
