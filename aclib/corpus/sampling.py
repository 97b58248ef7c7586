"""Choosing whole source recordings to hold out."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from aclib.steps.provenance import Pair


def choose_sources(pairs: Sequence[Pair], share: float, seed: int) -> set[str]:
    """Some of every class that can spare a source, up to about that share of all clips. No class gives over half."""
    clips_of_source: dict[str, Counter[str]] = defaultdict(Counter)
    sources_of_class = defaultdict(list)
    for source, label in pairs:
        if label not in clips_of_source[source]:
            sources_of_class[label].append(source)
        clips_of_source[source][label] += 1
    totals, held_clips = Counter(label for _, label in pairs), Counter[str]()
    random, held = np.random.default_rng(seed), set[str]()
    by_rarity = sorted(totals, key=lambda label: (len(sources_of_class[label]), label))
    waiting = {label: random.permutation(sorted(sources_of_class[label])).tolist() for label in by_rarity}

    def can_spare(source: str) -> bool:
        clips = clips_of_source[source]
        return source not in held and all(2 * (held_clips[label] + clips[label]) <= totals[label] for label in clips)

    def hold(source: str) -> None:
        held.add(source)
        held_clips.update(clips_of_source[source])

    # A source may hold many classes, so few sources that cover them all come first; else the share would overshoot.
    for label in by_rarity:
        if not held_clips[label] and (spare := list(filter(can_spare, waiting[label]))):
            hold(max(spare, key=lambda source: sum(not held_clips[other] for other in clips_of_source[source])))
    while waiting and held_clips.total() < share * len(pairs):
        neediest = min(waiting, key=lambda label: held_clips[label] / totals[label])
        if not waiting[neediest]:
            del waiting[neediest]
        elif can_spare(source := waiting[neediest].pop()):
            hold(source)
    return held


def deal_sources(pairs: Sequence[Pair], parts: int, seed: int) -> dict[str, int]:
    """A part for each source, such that every class has a source outside any one part. Those needed for it get none."""
    sources_of: dict[str, list[str]] = defaultdict(list)
    unique = sorted(set(pairs))
    for number in np.random.default_rng(seed).permutation(len(unique)):
        sources_of[unique[number][1]].append(unique[number][0])
    part_of: dict[str, int] = {}
    for sources in sorted(sources_of.values(), key=len):
        for source in sources:
            part_of.setdefault(source, len(part_of) % parts)
    for sources in sources_of.values():
        if len({part_of.get(source) for source in sources}) == 1:
            part_of.pop(sources[0], None)
    return part_of
