"""Sets of time, as sorted spans that do not touch."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aclib.core.events import Event, Seconds

Times = NDArray[np.float64]
TOLERANCE = 1e-6  # seconds; rounding must not decide whether two spans overlap


class Spans:
    """The time that some events cover."""

    def __init__(self, events: Iterable[Event]) -> None:
        joined: list[list[Seconds]] = []
        for event in sorted(events):
            if joined and event.onset <= joined[-1][1]:
                joined[-1][1] = max(joined[-1][1], event.offset)
            elif event.offset > event.onset:
                joined.append([event.onset, event.offset])
        self._edges = np.array(joined, np.float64).reshape(-1)
        self.onsets: Times = self._edges[0::2]
        self.offsets: Times = self._edges[1::2]
        # The time covered before each edge: it rises within a span, and stays level between two.
        self._covered = np.repeat(np.cumsum([0, *(self.offsets - self.onsets)]), 2)[1:-1]

    def __len__(self) -> int:
        return len(self.onsets)

    def overlap(self, onsets: ArrayLike, offsets: ArrayLike) -> Times:
        """Return how many seconds of each span from an onset to its offset are covered."""
        if not len(self):
            return np.zeros(np.shape(onsets))
        before, after = (np.interp(np.asarray(times), self._edges, self._covered) for times in (onsets, offsets))
        return after - before

    def near(self, onset: Seconds, offset: Seconds) -> slice:
        """Return the places of the spans that overlap the time from `onset` to `offset`."""
        return slice(np.searchsorted(self.offsets, onset, "right"), np.searchsorted(self.onsets, offset))

    def within(self, onset: Seconds, offset: Seconds) -> list[tuple[Seconds, Seconds]]:
        """Return the parts of the time from `onset` to `offset` that are covered."""
        near = self.near(onset, offset)
        spans = zip(self.onsets[near].tolist(), self.offsets[near].tolist(), strict=True)
        return [(max(start, onset), min(end, offset)) for start, end in spans]

    def gaps(self, onset: Seconds, offset: Seconds) -> list[tuple[Seconds, Seconds]]:
        """Return the parts of the time from `onset` to `offset` that are not covered."""
        near = self.near(onset, offset)
        starts = [onset, *self.offsets[near].tolist()]
        ends = [*self.onsets[near].tolist(), offset]
        return [(start, end) for start, end in zip(starts, ends, strict=True) if end - start > TOLERANCE]
