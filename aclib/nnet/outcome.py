"""Telling a network that learned something from one that did not."""

import math

import numpy as np

from aclib.core.errors import TrainingError
from aclib.nnet.trainer import Position

CLEAR_GAIN = 5.0  # points
LOSS_FELL_BELOW = 0.98  # of the loss of answering with the class shares


def check_learned(position: Position, recall: float, clips: int, class_shares: np.ndarray) -> None:
    """`recall` is the mean over the classes, on which every constant or random answer scores the same.

    It was measured on this many clips: the validation data if there was any, and otherwise the training data.
    """
    chance, validated = 100 / len(class_shares), position.first_score is not None
    luck = min(CLEAR_GAIN, max(chance / 10, math.sqrt(chance * (100 - chance) / clips)))
    loss, guessing_loss = min(epoch["loss"] for epoch in position.epochs), -float(class_shares @ np.log(class_shares))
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
