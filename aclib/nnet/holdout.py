"""Validation data that shares no recording with the training data."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from aclib import provenance
from aclib.errors import AclibError, name_some
from aclib.io.records import StepRecord
from aclib.selection import Selection

HELD_OUT_SHARE = 0.1


def hold_out(data: Selection, earlier: Sequence[StepRecord], seed: int) -> tuple[Selection, Selection | None]:
    """Training and validation data. A net on top of another keeps that one's split, whose outputs are honest."""
    pairs = data.pairs
    inherited = provenance.pairs_in(earlier, provenance.HELD_OUT) - provenance.pairs_in(earlier, provenance.FITTED)
    held = np.array([pair in inherited for pair in pairs])
    if not held.any() or len(set(data.targets[~held])) < len(data.classes):
        sources = _choose_sources(pairs, seed)
        held = np.array([source in sources for source, _ in pairs])
    return data.subset(~held), data.subset(held) if held.any() else None


def check_apart(train: Selection, valid: Selection, earlier: Sequence[StepRecord]) -> None:
    for trained, whose in (
        (set(train.pairs), "the training data"),
        (provenance.pairs_in(earlier, provenance.FITTED), "an earlier network's training data"),
    ):
        if leaked := [key for key, pair in zip(valid.keys, valid.pairs, strict=True) if pair in trained]:
            raise AclibError(f"validation keys share their source recording and class with {whose}: {name_some(leaked)}")


def _choose_sources(pairs: Sequence[provenance.Pair], seed: int) -> set[str]:
    """About a tenth of each class, rarest first, and never a class's last recording."""
    clips_of_source: dict[str, Counter[str]] = defaultdict(Counter)
    sources_of_class = defaultdict(list)
    for source, label in pairs:
        if label not in clips_of_source[source]:
            sources_of_class[label].append(source)
        clips_of_source[source][label] += 1
    totals, held_clips = Counter(label for _, label in pairs), Counter[str]()
    random, held = np.random.default_rng(seed), set()
    for label in sorted(totals, key=lambda label: (len(sources_of_class[label]), label)):
        for source in random.permutation(sorted(sources_of_class[label])).tolist():
            if held_clips[label] >= HELD_OUT_SHARE * totals[label]:
                break
            clips = clips_of_source[source]
            if source not in held and all(2 * (held_clips[c] + clips[c]) <= totals[c] for c in clips):
                held.add(source)
                held_clips += clips
    return held
