"""From scores by frame to timed events, one class at a time."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.events import Event
from aclib.core.targets import is_background
from aclib.inference.options import DetectionOptions
from aclib.inference.rules.levels import AUDIBLE, LEVEL, SHARP_LEVEL

CONTINUES_ABOVE = 0.6  # of the thresholds, which an event must reach in one frame
CLEAR_RISE, BELOW_PEAK = 8.0, 40.0  # dB
FLOOR_PERCENTILE, SHARE_OF_RISE = 20, 0.45
NOTHING = -1


class _Run:
    """Frames of one class, with the short gaps between them. It keeps only the levels near its ends."""

    def __init__(self, label: int, first: int, before: Matrix, blur: int) -> None:
        """`before` holds the levels of the frames that lead up to it."""
        self.label = label
        self.first = self.last = first
        self.confirmed = False  # whether a frame has reached the thresholds in full
        self.probability = 0.0
        self._blur = blur
        self._lead = len(before)
        self._head = before
        self._tail = before[:0]
        self._peak = -np.inf

    def extend(self, levels: Matrix, last: int) -> None:
        """`levels` are those of all frames from the former end to `last`."""
        self.last, self._peak = last, max(self._peak, levels.max())
        self._head = np.concatenate([self._head, levels[: self._lead + self._blur - len(self._head)]])
        self._tail = np.concatenate([self._tail, levels])[-self._blur :]

    def audible_span(self) -> tuple[int, int]:
        """A model hears a sound before it starts and after it ends; leave out what is as quiet as the surroundings."""
        floor = min(float(np.percentile(levels, FLOOR_PERCENTILE)) for levels in (self._head, self._tail))
        if self._peak - floor < CLEAR_RISE:
            return self.first, self.last
        least = max(floor + SHARE_OF_RISE * min(self._peak - floor, BELOW_PEAK), self._peak - BELOW_PEAK)
        early, late = (
            np.append(levels >= least, True).argmax() for levels in (self._head[self._lead :], self._tail[::-1])
        )
        return self.first + int(early), self.last - int(late)


class EventFinder:
    def __init__(
        self, classes: Sequence[str], options: DetectionOptions, frame_shift: float, first_centre: float, blur: int
    ) -> None:
        """The options must leave nothing open. `blur` is the number of frames to which a sound spreads."""
        self._classes = classes
        self._blur = blur
        self._min_duration = options.min_duration or 0
        self._thresholds = np.array([options.threshold, options.familiarity])
        self._frame_shift = frame_shift
        self._first_centre = first_centre
        self._gap = round((options.min_gap or 0) / frame_shift)
        self._reported = np.array([not is_background(label) for label in classes])
        self.frames = 0
        self.loudest = -np.inf
        self.heard_any = False

    def events(self, blocks: Iterable[Matrix]) -> Iterator[Event]:
        run, levels = None, np.zeros(0, np.float32)  # `levels` end at the newest frame
        for rows in filter(len, blocks):
            labels, confirms, probabilities = self._decide(rows)
            base = self.frames
            self.frames += len(rows)
            self.loudest = max(self.loudest, rows[:, LEVEL].max())
            self.heard_any |= bool(rows[:, AUDIBLE].any())
            levels = np.concatenate([levels[-self._gap - self._blur :], rows[:, SHARP_LEVEL]])
            origin = self.frames - len(levels)
            edges = [0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(rows)]
            for low, high in itertools.pairwise(edges):
                label, first, last = int(labels[low]), base + low, base + high
                if run and (last - run.last > self._gap if label == NOTHING else label != run.label):
                    yield from self._finish(run)
                    run = None
                if label != NOTHING:
                    run = run or _Run(label, first, levels[: first - origin][-self._blur :], self._blur)
                    run.extend(levels[run.last - origin : last - origin], last)
                    run.confirmed |= bool(confirms[low:high].any())
                    run.probability = max(run.probability, float(probabilities[low:high].max()))
        if run:
            yield from self._finish(run)

    def _decide(self, rows: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each frame's class or NOTHING, whether it reaches the thresholds in full, and its probability."""
        count = len(self._classes)
        best, frames = rows[:, :count].argmax(axis=1), np.arange(len(rows))
        # Summed in a fixed order, so that a frame's value does not depend on its block.
        probabilities = 1 / np.exp(rows[:, :count] - rows[frames, best, None], dtype=np.float64).cumsum(axis=1)[:, -1]
        scores = np.column_stack([probabilities, rows[frames, count + best]])
        weaker = self._thresholds - (1 - CONTINUES_ABOVE) * np.abs(self._thresholds)
        active = (scores >= weaker).all(axis=1) & self._reported[best] & (rows[:, AUDIBLE] > 0)
        return np.where(active, best, NOTHING), np.all(scores >= self._thresholds, axis=1), probabilities

    def _finish(self, run: _Run) -> Iterator[Event]:
        heard = 2 * self._first_centre + (self.frames - 1) * self._frame_shift  # the audio is at least so long
        times = (self._first_centre + (frame - 0.5) * self._frame_shift for frame in run.audible_span())
        onset, offset = (round(min(max(0.0, time), heard), 3) for time in times)
        if run.confirmed and offset > onset and offset - onset >= self._min_duration:
            yield Event(onset, offset, self._classes[run.label], run.probability)
