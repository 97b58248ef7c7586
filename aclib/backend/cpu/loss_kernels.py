"""The Numba kernel of the binary cross-entropy.

Beside the logits it is given `odds`, those of the less likely outcome, `exp(-abs(logit))`; and `surprise`, the
negative log probability of the more likely one, `log(1 + odds)`. Neither can overflow.
"""

import numpy as np

from aclib.backend.arrays import Rows, Vector
from aclib.backend.cpu.jit import inline, kernel
from aclib.backend.ops.scenes import SpanKind

TAGGED = np.float32(SpanKind.TAGGED)
ZERO, ONE = np.float32(0), np.float32(1)
LOWEST_LOG = -30.0  # denormal gradients would slow every product that reads them
LEAST_PROBABILITY = np.float32(1e-12)


@inline
def _log_probability(logit: np.float32, surprise: np.float32) -> np.float32:
    return min(logit, ZERO) - surprise


@inline
def _probability(logit: np.float32, odds: np.float32) -> np.float32:
    return (odds if logit < 0 else ONE) / (ONE + odds)


@kernel
def binary_cross_entropy(
    logits: Rows, odds: Rows, surprise: Rows, targets: Rows, times: int, positive_weight: float, tag_weight: float,
    delta: Rows, totals: Vector,
) -> None:  # fmt: skip
    for scene in range(len(logits) // times):
        own = slice(scene * times, (scene + 1) * times)
        arrays = logits[own], odds[own], surprise[own], targets[own], delta[own]
        loss, tagged_targets = _timed_loss(*arrays, positive_weight)
        if tagged_targets:
            loss += _tagged_loss(*arrays, tag_weight) + _untagged_loss(*arrays, tag_weight)
        totals[scene] += loss / times


@kernel
def _timed_loss(
    logits: Rows, odds: Rows, surprise: Rows, targets: Rows, delta: Rows, positive_weight: float
) -> tuple[float, int]:
    """Store one scene's gradient, with zeros for negative targets. Return its summed loss, and how many are TAGGED."""
    per_frame = ONE / np.float32(len(logits))
    logits, odds, surprise = logits.ravel(), odds.ravel(), surprise.ravel()
    targets, delta = targets.ravel(), delta.ravel()
    loss, tagged = ZERO, ZERO
    for i in range(len(logits)):
        logit, target = logits[i], targets[i]
        present = positive_weight * target if target >= 0 else ZERO
        absent = ONE - target if target >= 0 else ZERO
        loss -= present * _log_probability(logit, surprise[i]) + absent * _log_probability(-logit, surprise[i])
        delta[i] = per_frame * (absent * _probability(logit, odds[i]) - present * _probability(-logit, odds[i]))
        tagged += ONE if target == TAGGED else ZERO
    return float(loss), int(tagged)


@kernel
def _tagged_loss(logits: Rows, odds: Rows, surprise: Rows, targets: Rows, delta: Rows, tag_weight: float) -> float:
    """Store the gradient of one scene's TAGGED frames, and return their summed loss."""
    times, classes = logits.shape
    counts = np.zeros(classes, np.int32)
    for row in range(times):
        for column in range(classes):
            counts[column] += targets[row, column] == TAGGED
    loss = 0.0
    for label in np.flatnonzero(counts):
        frames = np.flatnonzero(targets[:, label] == TAGGED)
        relative = np.empty(len(frames))
        for i, time in enumerate(frames):
            relative[i] = _log_probability(logits[time, label], surprise[time, label])

        # Probabilities count relative to the largest, so that their sums never vanish.
        top, total, squares = relative.max(), 0.0, 0.0
        for i in range(len(frames)):
            relative[i] = np.exp(max(relative[i] - top, LOWEST_LOG))
            total += relative[i]
            squares += relative[i] * relative[i]

        weight = tag_weight * len(frames)
        loss -= weight * (top + np.log(squares / total))
        for i, time in enumerate(frames):
            complement = _probability(-logits[time, label], odds[time, label])
            delta[time, label] = weight / times * relative[i] * (1 / total - 2 * relative[i] / squares) * complement
    return loss


@kernel
def _untagged_loss(logits: Rows, odds: Rows, surprise: Rows, targets: Rows, delta: Rows, tag_weight: float) -> float:
    """Add the gradient of the pooled term of each class that is absent from a whole scene, and return their loss."""
    times, classes = logits.shape
    probabilities, complements = np.empty(times), np.empty(times)
    loss = 0.0
    for label in range(classes):
        if targets[:, label].any():
            continue
        total, doubt = 0.0, 0.0  # the sums of p and of p * (1 - p), whose ratio is 1 less the pooled probability
        for time in range(times):
            probabilities[time] = max(_probability(logits[time, label], odds[time, label]), LEAST_PROBABILITY)
            complements[time] = max(_probability(-logits[time, label], odds[time, label]), LEAST_PROBABILITY)
            total += probabilities[time]
            doubt += probabilities[time] * complements[time]
        loss -= tag_weight * times * np.log(doubt / total)
        for time in range(times):
            slope = probabilities[time] * complements[time]
            delta[time, label] += tag_weight * slope * (2 * probabilities[time] - 1 + doubt / total) / doubt
    return loss
