"""Choosing whole source recordings to hold out."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from aclib.provenance import Pair


def choose_sources(pairs: Sequence[Pair], share: float, seed: int) -> set[str]:
    """About that share of each class's clips, rarest class first, and never more than half of any."""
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
            if held_clips[label] >= share * totals[label]:
                break
            clips = clips_of_source[source]
            if source not in held and all(2 * (held_clips[c] + clips[c]) <= totals[c] for c in clips):
                held.add(source)
                held_clips += clips
    return held
