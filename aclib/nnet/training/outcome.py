"""Telling a network that learned something from one that did not."""

import math
from dataclasses import dataclass

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import TrainingError
from aclib.corpus.selection import Pieces, Selection
from aclib.nnet.familiarity import familiarity_arrays
from aclib.nnet.network import Network
from aclib.nnet.training.batches import BatchSource
from aclib.nnet.training.sample import Sample
from aclib.nnet.training.trainer import Position
from aclib.nnet.training.validation import Validation

CLEAR_GAIN = 5.0  # points
LOSS_FELL_BELOW = 0.98  # of the loss of answering with the class shares


@dataclass(frozen=True)
class Outcome:
    """A finished training, with the network at the epoch that is kept."""

    network: Network
    position: Position
    train: Selection
    batches: BatchSource
    validation: Validation | None


@dataclass(frozen=True)
class Findings:
    """What a model needs beside its weights."""

    familiarity_arrays: dict[str, Matrix]  # none if it does not measure familiarity
    event_seconds: tuple[float, ...] = ()  # of a detector: each class's typical event


def judge_classifier(outcome: Outcome, pieces: Pieces) -> dict[str, Matrix]:
    """Fail if a network of exclusive classes has learned nothing, and return the arrays to measure familiarity by."""
    sample = Sample(outcome.network, outcome.train, pieces)
    recall, clips = sample.mean_recall, sample.clips
    if outcome.validation:
        recall, clips = outcome.validation.score(by_recall=True), len(outcome.validation.data)
    _check_learned(outcome.position, recall, clips, outcome.batches.class_shares())
    return familiarity_arrays(sample.embeddings_by_class)


def _check_learned(position: Position, recall: float, clips: int, class_shares: np.ndarray) -> None:
    """`recall` is the mean over the classes, on which every constant or random answer scores the same.

    It was measured on this many clips: the validation data if there was any, and otherwise the training data.
    """
    chance = 100 / len(class_shares)
    validated = position.first_score is not None
    luck = min(CLEAR_GAIN, max(chance / 10, math.sqrt(chance * (100 - chance) / clips)))
    loss = min(epoch.loss for epoch in position.epochs)
    guessing_loss = -float(class_shares @ np.log(class_shares))
    loss_fell = loss < LOSS_FELL_BELOW * guessing_loss
    # An epoch's mean loss lags behind a short run, so a clear gain in the score also counts.
    if position.best_score is not None and position.first_score is not None:
        gained = position.best_score - position.first_score > CLEAR_GAIN
    else:
        gained = recall > (chance + 100) / 2
    if position.best_epoch and recall > chance + luck and (loss_fell or gained):
        return

    if loss > 2 * guessing_loss:
        cause = "the loss diverged or stayed high; try another learning rate"
    elif not loss_fell:
        cause = "the training loss hardly fell; try another learning rate or optimiser, and check the labels"
    elif position.best_epoch:
        cause = "it fits the training recordings only; check the labels, or add recordings"
    else:
        cause = "no epoch improved on the starting weights"
    raise TrainingError(
        f"the network learned nothing: its mean recall on the {'validation' if validated else 'training'} data is "
        f"{recall:.1f}%, where guessing gives {chance:.1f}%; {cause}"
    )
