"""Learning rates over time, and when to stop."""

from dataclasses import dataclass

import numpy as np

START_HALVING_BELOW = 0.5  # points of validation accuracy gained in an epoch
STOP_BELOW = 0.1
WARM_UP_SHARE = 0.03


@dataclass
class Schedule:
    """A constant rate. All of a schedule's state is in its fields, which checkpoints save."""

    rate: float
    epochs: int
    halving: bool = False
    stopped: bool = False

    undoes_bad_epochs = False

    def rates(self, epochs_done: np.ndarray) -> np.ndarray:
        """The rate at each of these moments, counted in fractions of epochs."""
        return np.full(len(epochs_done), self.rate)

    def review(self, gain: float) -> None:
        """Hear by how many points an epoch beat the best validation score so far."""


class Cosine(Schedule):
    def rates(self, epochs_done: np.ndarray) -> np.ndarray:
        share = epochs_done / self.epochs
        return self.rate * np.minimum(1, share / WARM_UP_SHARE) * (1 + np.cos(np.pi * share)) / 2


class Newbob(Schedule):
    undoes_bad_epochs = True

    def review(self, gain: float) -> None:
        self.stopped = self.halving and gain < STOP_BELOW
        self.halving = self.halving or gain < START_HALVING_BELOW
        if self.halving:
            self.rate /= 2


SCHEDULES: dict[str, type[Schedule]] = {"constant": Schedule, "cosine": Cosine, "newbob": Newbob}
