"""The polyphonic sound detection score (PSDS), and precision against recall, over all thresholds.

The criteria are those of DCASE's scenario 1 (Bilen et al., 2020). At a threshold, every run of frames that reach it
is a detection. It is false unless reference events cover 70% of it, and a reference event is found if detections
that are not false cover 70% of it.

Probabilities are rounded down to fixed levels, so that only a count per class and level has to be kept.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aclib.core.arrays import Indices, Matrix
from aclib.scoring.scores import Curve, Figures, Scores
from aclib.scoring.spans import TOLERANCE, Spans, Times

LEAST_COVER = 0.7
MOST_FALSE_PER_HOUR = 100.0  # of one class; the area under the curve ends here
# Even steps in log odds, which are fine near 0 and 1 too. Every probability reaches the first.
THRESHOLDS = np.concatenate([[0.0], 1 / (1 + np.exp(-np.linspace(-16, 16, 1601)))])
CURVE_LEVELS = np.arange(401, 1202, 10)  # those that are saved: log odds from -8 to 8
EVENTS_AT_ONCE = 256


@dataclass(frozen=True)
class Runs:
    """Detections, each with the range of levels at which it is one."""

    onsets: Times
    offsets: Times
    lowest: Indices
    highest: Indices

    def subset(self, chosen: NDArray[np.bool_]) -> "Runs":
        return Runs(self.onsets[chosen], self.offsets[chosen], self.lowest[chosen], self.highest[chosen])


class ThresholdSweep:
    """One class's events found and false detections at every threshold, gathered span by span."""

    def __init__(self) -> None:
        self.events = 0
        self.found = np.zeros(len(THRESHOLDS), np.int64)
        self.false = np.zeros(len(THRESHOLDS), np.int64)

    def add(self, probabilities: Matrix, edges: Times, reference: Spans) -> None:
        """Count `(frames,)` probabilities, of frames that lie between `(frames + 1,)` edges."""
        levels = np.searchsorted(THRESHOLDS[1:], probabilities, "right")
        # A detection starts wherever the level rises, at each of the thresholds that it passes.
        before = np.concatenate([[-1], levels])[:-1]
        rises = levels > before
        self.false += _sum_by_level(before[rises] + 1, levels[rises])
        if not len(levels) or reference.overlap(edges[0], edges[-1]) <= 0:
            return
        runs = _runs(levels, edges)
        covered = reference.overlap(runs.onsets, runs.offsets)
        true = runs.subset(covered >= LEAST_COVER * (runs.offsets - runs.onsets) - TOLERANCE)
        self.false -= _sum_by_level(true.lowest, true.highest)
        near = reference.near(edges[0], edges[-1])
        self._count_found(true, reference.onsets[near], reference.offsets[near])

    def _count_found(self, true: Runs, onsets: Times, offsets: Times) -> None:
        # In groups, so that an event of a long recording is not compared with all of its detections.
        for first in range(0, len(onsets), EVENTS_AT_ONCE):
            group = slice(first, first + EVENTS_AT_ONCE)
            near = true.subset((true.offsets > onsets[first]) & (true.onsets < offsets[group][-1]))
            for onset, offset in zip(onsets[group], offsets[group], strict=True):
                overlaps = np.maximum(np.minimum(near.offsets, offset) - np.maximum(near.onsets, onset), 0)
                covered = _sum_by_level(near.lowest, near.highest, overlaps)
                self.found += covered >= max(LEAST_COVER * (offset - onset) - TOLERANCE, TOLERANCE)

    def best_recall(self, rates: Times, hours: float) -> Times:
        """Return the highest recall of any threshold with at most so many false detections an hour."""
        own_rates = self.false / hours
        order = np.argsort(own_rates)
        best = np.concatenate([[0], np.maximum.accumulate(self.found[order])]) / self.events
        return best[np.searchsorted(own_rates[order], rates, "right")]

    def curve(self) -> Curve:
        thresholds = np.round(THRESHOLDS[CURVE_LEVELS], 6)
        found, false = self.found[CURVE_LEVELS], self.false[CURVE_LEVELS]
        return Curve(self.events, thresholds.tolist(), found.tolist(), false.tolist())


def sweep_scores(sweeps: Mapping[str, ThresholdSweep], hours: Mapping[str, float]) -> Scores:
    """Return PSDS and the curves. A class with no reference event has no recall, so PSDS leaves it out."""
    curves = {label: sweep.curve() for label, sweep in sweeps.items()}
    judged = {label: sweep for label, sweep in sweeps.items() if sweep.events and hours[label]}
    if not judged:
        return Scores(curves=curves)
    # Recall is a staircase over the rate of false detections; these are the rates at which any class has a step.
    rates = np.unique(np.concatenate([[0], *(sweep.false / hours[label] for label, sweep in judged.items())]))
    rates = rates[rates < MOST_FALSE_PER_HOUR]
    widths = np.diff(rates, append=MOST_FALSE_PER_HOUR) / MOST_FALSE_PER_HOUR
    recalls = np.array([sweep.best_recall(rates, hours[label]) for label, sweep in judged.items()])
    # Taking off the deviation penalises a detector that neglects some classes.
    effective = np.maximum(recalls.mean(axis=0) - recalls.std(axis=0), 0)
    per_class = {label: Figures(psds=100 * float(own @ widths)) for label, own in zip(judged, recalls, strict=True)}
    return Scores(Figures(psds=100 * float(effective @ widths)), per_class, curves=curves)


def _runs(levels: Indices, edges: Times) -> Runs:
    """Return every run of frames that is a detection at some level. There are no more of them than frames."""
    runs = []
    started = [(-1, 0)]  # the level and first frame of the runs that have not ended, lowest first
    for frame, level in enumerate([*levels.tolist(), -1]):
        first = frame
        while started[-1][0] > level:
            highest, first = started.pop()
            runs.append((first, frame, max(level, started[-1][0]) + 1, highest))
        if started[-1][0] < level:
            started.append((level, first))
    firsts, ends, lowest_levels, highest_levels = np.array(runs).T
    return Runs(edges[firsts], edges[ends], lowest_levels, highest_levels)


def _sum_by_level(lowest: Indices, highest: Indices, amounts: Times | None = None) -> np.ndarray:
    """Return, for each level, the number of ranges that include it, or the sum of their amounts."""
    size = len(THRESHOLDS) + 1
    changes = np.bincount(lowest, amounts, size) - np.bincount(highest + 1, amounts, size)
    return np.cumsum(changes[:-1])
