"""Looking up events by time."""

import bisect
import itertools
from collections.abc import Iterable

from aclib.core.events import Event, Seconds


class Timeline:
    """Events in order, so that those in a given time are found without visiting all."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._events = sorted(events)
        self._latest_offsets = list(itertools.accumulate((event.offset for event in self._events), max))

    def between(self, onset: Seconds, offset: Seconds) -> tuple[Event, ...]:
        """The parts of the events that lie in that time."""
        first = bisect.bisect_right(self._latest_offsets, onset)
        last = bisect.bisect_left(self._events, offset, key=lambda event: event.onset)
        return tuple(
            Event(max(event.onset, onset), min(event.offset, offset), event.label)
            for event in self._events[first:last]
            if event.offset > onset
        )
