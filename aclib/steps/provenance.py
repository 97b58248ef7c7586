"""Which recordings a model has seen, so that none of them can pass as a test."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from aclib.io.records import StepRecord

# Entries of a step's history, each mapping a class to its source recordings.
FITTED = "fitted"  # trained on with labels
PRETRAINED = "pretrained"  # trained on without them
HELD_OUT = "held_out"  # used only to choose among epochs
ANY_CLASS = ""

Pair = tuple[str, str]  # source, class


def as_history(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    sources = defaultdict(set)
    for source, label in pairs:
        sources[label].add(source)
    return {label: sorted(sources[label]) for label in sorted(sources)}


def pairs_in(steps: Sequence[StepRecord], *entries: str) -> set[Pair]:
    return {
        (source, label)
        for step in steps
        for entry in entries
        for label, sources in step.history.get(entry, {}).items()
        for source in sources
    }


def is_among(pairs: set[Pair], source: str, label: str) -> bool:
    return (source, label) in pairs or (source, ANY_CLASS) in pairs
