"""One recording's events as segments: the background between them, and blocks of time to stand in for sources."""

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from aclib.core.events import Event, Seconds
from aclib.core.targets import BACKGROUND
from aclib.corpus.folds import GAP_SECONDS

SHORTEST_BACKGROUND = 0.5  # a shorter gap is a pause within a sound, or holds the ends of its neighbours
LONGEST_BACKGROUND = 30.0


def background_of(events: Iterable[Event], duration: Seconds) -> Iterator[Event]:
    """The time outside all events. Long gaps come in even parts, so that they are of a size with other clips."""
    covered = 0.0
    for event in [*sorted(events), Event(duration, duration, "")]:
        if event.onset > covered:
            parts = math.ceil((event.onset - covered) / LONGEST_BACKGROUND)
            edges = np.linspace(covered, event.onset, parts + 1).tolist()
            yield from (Event(start, end, BACKGROUND) for start, end in itertools.pairwise(edges))
        covered = max(covered, event.offset)


def is_sliver(gap: Event, duration: Seconds) -> bool:
    """Whether a gap is too short to be an example of background. A whole recording never is."""
    return gap.offset - gap.onset < min(SHORTEST_BACKGROUND, duration) - 1e-9


def block_boundaries(events: Sequence[Event], duration: Seconds, blocks: int) -> list[Seconds]:
    """Near even spacing, each where the gap that follows it costs the least annotated sound."""
    onsets = np.array([event.onset for event in events])
    offsets = np.array([event.offset for event in events])
    boundaries = []
    for number in range(1, blocks):
        ideal, reach = duration * number / blocks, duration / blocks / 4
        candidates = np.append(offsets[np.abs(offsets - ideal) <= reach], ideal)
        is_near = (offsets >= ideal - reach) & (onsets <= ideal + reach + GAP_SECONDS)
        starts = np.maximum(onsets[is_near], candidates[:, None])
        ends = np.minimum(offsets[is_near], candidates[:, None] + GAP_SECONDS)
        lost = np.maximum(0, ends - starts).sum(axis=1)
        boundaries.append(float(candidates[np.lexsort((np.abs(candidates - ideal), lost.round(3)))[0]]))
    return boundaries


def cut_at(events: Iterable[Event], boundaries: Sequence[Seconds]) -> Iterator[Event]:
    """The events in pieces. Cuts at both ends of the gap after a boundary let folds drop that gap and no more."""
    cuts = sorted([*boundaries, *(boundary + GAP_SECONDS for boundary in boundaries)])
    for event in events:
        inner = cuts[bisect.bisect_right(cuts, event.onset + 1e-3) : bisect.bisect_left(cuts, event.offset - 1e-3)]
        for start, end in itertools.pairwise([event.onset, *inner, event.offset]):
            yield Event(start, end, event.label)
