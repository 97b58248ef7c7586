"""From each class's probability by frame to its timed events.

An event is a run of frames that stay near the highest probability around them, and it must reach the threshold once.
Measuring against that peak parts calls that follow each other closely, however sure the model is of their class.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aclib.core.arrays import Mask, Matrix
from aclib.core.events import Event, Seconds
from aclib.features.pooling import slide
from aclib.steps.history import Decision
from aclib.steps.streaming import Context, Sliding

CONTINUES_ABOVE = 0.5  # of the threshold


class Contours(Sliding):
    """Turns evidence into `(rows, 3, classes)`: smoothed probabilities, their peaks nearby, and familiarities."""

    def __init__(self, decisions: Sequence[Decision], frame_shift: Seconds) -> None:
        self._classes = len(decisions)
        self._groups: dict[tuple[int, int], list[int]] = {}  # the classes for each pair of reaches, in rows
        for number, decision in enumerate(decisions):
            reaches = round(decision.smoothing / frame_shift / 2), round(decision.peak_reach / frame_shift)
            self._groups.setdefault(reaches, []).append(number)
        self._reach = max(map(sum, self._groups))

    @property
    def context(self) -> Context:
        return self._reach, self._reach

    def transform(self, window: Matrix) -> Matrix:
        count = len(window) - 2 * self._reach
        contours = np.empty((count, 3, self._classes), np.float32)
        for (half, peak_reach), classes in self._groups.items():
            rows = window[self._reach - half - peak_reach :][: count + 2 * (half + peak_reach)]
            both = np.stack([np.exp(rows[:, classes]), rows[:, self._classes :][:, classes]], axis=1)
            smoothed = slide(np.add, both, 2 * half + 1) / np.float32(2 * half + 1)
            contours[:, 0, classes] = smoothed[peak_reach:][:count, 0]
            contours[:, 1, classes] = slide(np.maximum, smoothed[:, 0], 2 * peak_reach + 1)
            contours[:, 2, classes] = smoothed[peak_reach:][:count, 1]
        return contours


@dataclass
class _Run:
    first: int
    end: int
    probability: float = 0.0
    is_sure: bool = False
    is_announced: bool = False


@dataclass(frozen=True)
class EventFinder:
    classes: Sequence[str]
    decisions: Sequence[Decision]
    least_familiarity: float
    start_time: Seconds  # of the first row
    frame_shift: Seconds
    min_duration: Seconds = 0.0
    onsets: bool = False  # whether an event also comes as soon as it is sure, with an infinite offset

    def events(self, blocks: Iterable[Matrix]) -> Iterator[Event]:
        """Yield each event once it has ended. The blocks are those of `Contours`, and may be cut anywhere."""
        gaps = [round(decision.min_gap / self.frame_shift) for decision in self.decisions]
        thresholds = np.array([decision.threshold for decision in self.decisions], np.float32)
        peak_shares = np.array([decision.peak_share for decision in self.decisions], np.float32)
        open_runs: dict[int, _Run] = {}
        done = 0
        for contours in filter(len, blocks):
            probabilities, peaks, familiarities = contours.transpose(1, 0, 2)
            is_active = probabilities >= np.maximum(peak_shares * peaks, CONTINUES_ABOVE * thresholds)
            is_sure = (probabilities >= thresholds) & (familiarities >= self.least_familiarity)
            ended = []
            for number, first, end in _runs(is_active):
                if number in open_runs and done + first - open_runs[number].end > gaps[number]:
                    ended.append((number, open_runs.pop(number)))
                run = open_runs.setdefault(number, _Run(done + first, done + end))
                run.end = done + end
                run.probability = max(run.probability, float(probabilities[first:end, number].max()))
                run.is_sure = run.is_sure or bool(is_sure[first:end, number].any())
            done += len(contours)
            ended += [
                (number, open_runs.pop(number))
                for number in list(open_runs)
                if done - open_runs[number].end > gaps[number]
            ]
            yield from self._announced([*ended, *open_runs.items()])
            yield from self._finished(ended)
        yield from self._finished(list(open_runs.items()))

    def _announced(self, runs: Sequence[tuple[int, _Run]]) -> Iterator[Event]:
        for number, run in runs:
            if self.onsets and not run.is_announced and self._counts(run):
                run.is_announced = True
                yield Event(self._time_of(run.first), math.inf, self.classes[number], run.probability)

    def _finished(self, runs: Sequence[tuple[int, _Run]]) -> Iterator[Event]:
        for number, run in sorted(runs, key=lambda both: (both[1].end, both[0])):
            if self._counts(run):
                yield Event(self._time_of(run.first), self._time_of(run.end), self.classes[number], run.probability)

    def _counts(self, run: _Run) -> bool:
        return run.is_sure and (run.end - run.first) * self.frame_shift >= self.min_duration

    def _time_of(self, row: int) -> Seconds:
        return round(max(0.0, self.start_time + row * self.frame_shift), 3)


def _runs(is_active: Mask) -> Iterator[tuple[int, int, int]]:
    """Yield the column, first row and end of each run of active rows, column by column."""
    columns, rows = np.nonzero(np.diff(is_active.T, prepend=False, append=False))
    return zip(columns[::2].tolist(), rows[::2].tolist(), rows[1::2].tolist(), strict=True)
