"""Segment-based and event-based detection metrics, as Mesaros, Heittola and Virtanen define them for sed_eval."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from aclib.core.events import Event

Timelines = Mapping[str, Sequence[Event]]  # by recording


class Tally:
    def __init__(self) -> None:
        self.reference, self.estimated, self.correct = Counter[str](), Counter[str](), Counter[str]()
        self.substitutions = 0

    def summary(self) -> dict[str, Any]:
        """Precision, recall and F1 in percent, over all classes together and for each; None where undefined."""
        reference, estimated, correct = self.reference.total(), self.estimated.total(), self.correct.total()
        errors = {
            "substitutions": self.substitutions,
            "deletions": reference - correct - self.substitutions,
            "insertions": estimated - correct - self.substitutions,
        }
        per_class = {
            label: _rates(self.reference[label], self.estimated[label], self.correct[label])
            for label in sorted(self.reference | self.estimated)
        }
        error_rate = sum(errors.values()) / reference if reference else None
        return _rates(reference, estimated, correct) | {"error_rate": error_rate, **errors, "per_class": per_class}


def segment_based(reference: Timelines, estimate: Timelines, seconds: float) -> dict[str, Any]:
    """A class is active in every segment that one of its events touches."""
    tally = Tally()
    for recording in {*reference, *estimate}:
        changes: dict[int, list[tuple[int, str, int]]] = defaultdict(list)
        for side, timelines in enumerate((reference, estimate)):
            for event in timelines.get(recording, ()):
                changes[math.floor(event.onset / seconds)].append((side, event.label, 1))
                changes[math.ceil(event.offset / seconds)].append((side, event.label, -1))
        # Between changes every segment is alike, so the work does not depend on how short segments are.
        active, last = (Counter[str](), Counter[str]()), 0
        for segment in sorted(changes):
            true, found = (set(+counts) for counts in active)
            for counts, labels in ((tally.reference, true), (tally.estimated, found), (tally.correct, true & found)):
                counts.update(dict.fromkeys(labels, segment - last))
            tally.substitutions += (segment - last) * min(len(true - found), len(found - true))
            for side, label, change in changes[segment]:
                active[side][label] += change
            last = segment
    return tally.summary()


def event_based(reference: Timelines, estimate: Timelines, collar: float, offset_share: float | None) -> dict[str, Any]:
    """Events pair one to one. With `offset_share` None, only onsets count."""
    tally = Tally()
    for recording in {*reference, *estimate}:
        true, found = reference.get(recording, ()), estimate.get(recording, ())
        tally.reference.update(event.label for event in true)
        tally.estimated.update(event.label for event in found)
        timely = list(_timely_pairs(true, found, collar, offset_share))
        hits = np.array([(i, j) for i, j in timely if true[i].label == found[j].label], np.int32).reshape(-1, 2)
        partners = {}
        if len(hits):
            graph = csr_array((np.ones(len(hits)), tuple(hits.T)), shape=(len(true), len(found)))
            partners = {i: j for i, j in enumerate(maximum_bipartite_matching(graph, "column").tolist()) if j >= 0}
        tally.correct.update(true[i].label for i in partners)
        taken = set(partners.values())
        for i, j in timely:
            if i not in partners and j not in taken:
                partners[i] = j
                taken.add(j)
                tally.substitutions += 1
    return tally.summary()


def _timely_pairs(
    true: Sequence[Event], found: Sequence[Event], collar: float, offset_share: float | None
) -> Iterator[tuple[int, int]]:
    order = np.argsort([event.onset for event in found], kind="stable").tolist()
    onsets = np.array([found[j].onset for j in order])
    for i, event in enumerate(true):
        onset, offset = event.onset, event.offset
        slack = math.inf if offset_share is None else max(collar, offset_share * (offset - onset))
        first, last = np.searchsorted(onsets, [onset - collar - 1e-6, onset + collar + 1e-6])
        for j in sorted(order[first:last]):
            if abs(found[j].onset - onset) <= collar and abs(found[j].offset - offset) <= slack:
                yield i, j


def _rates(reference: int, estimated: int, correct: int) -> dict[str, Any]:
    shares = {
        "precision": (correct, estimated),
        "recall": (correct, reference),
        "f1": (2 * correct, reference + estimated),
    }
    return {name: 100 * part / whole if whole else None for name, (part, whole) in shares.items()} | {
        "reference": reference,
        "estimated": estimated,
    }
