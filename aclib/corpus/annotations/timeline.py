"""One recording's events as segments: the background between them, and blocks of time to stand in for sources."""

import bisect
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aclib.core.targets import BACKGROUND
from aclib.corpus.splits import GAP_SECONDS

SHORTEST_BACKGROUND, LONGEST_BACKGROUND = 0.02, 30.0


class Span(NamedTuple):
    onset: float
    offset: float
    label: str


def background_of(events: Sequence[Span], duration: float) -> Iterator[Span]:
    """Long stretches come in even parts, so that a clip of background is of a size with other clips."""
    covered = 0.0
    for onset, offset, _ in [*sorted(events), Span(duration, duration, "")]:
        if onset - covered >= SHORTEST_BACKGROUND:
            edges = np.linspace(covered, onset, math.ceil((onset - covered) / LONGEST_BACKGROUND) + 1).tolist()
            yield from (Span(start, end, BACKGROUND) for start, end in itertools.pairwise(edges))
        covered = max(covered, offset)


def block_boundaries(events: Sequence[Span], duration: float, blocks: int) -> list[float]:
    """Near even spacing, each where the gap that follows it costs the least annotated sound."""
    onsets, offsets = np.array([event[:2] for event in events]).T
    boundaries = []
    for number in range(1, blocks):
        ideal, reach = duration * number / blocks, duration / blocks / 4
        candidates = np.append(offsets[np.abs(offsets - ideal) <= reach], ideal)[:, None]
        lost = np.maximum(0, np.minimum(offsets, candidates + GAP_SECONDS) - np.maximum(onsets, candidates)).sum(axis=1)
        boundaries.append(float(candidates[np.lexsort((np.abs(candidates[:, 0] - ideal), lost.round(3)))[0], 0]))
    return boundaries


def in_blocks(spans: Sequence[Span], boundaries: Sequence[float]) -> Iterator[tuple[Span, int]]:
    """Each span with its block's number. Cuts at both ends of a gap let folds drop the gap and no more."""
    cuts = sorted([*boundaries, *(boundary + GAP_SECONDS for boundary in boundaries)])
    for onset, offset, label in spans:
        inner = cuts[bisect.bisect_right(cuts, onset + 1e-3) : bisect.bisect_left(cuts, offset - 1e-3)]
        for start, end in itertools.pairwise([onset, *inner, offset]):
            yield Span(start, end, label), bisect.bisect_right(boundaries, (start + end) / 2)
