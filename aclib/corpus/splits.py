"""Folds and splits that keep each source recording on one side."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from aclib.corpus.datadir import Clip, DataDir
from aclib.errors import AclibError, name_some
from aclib.progress import log

FOLDS = 5
FEWEST_FOLDS = 3  # one each to train, validate and test
NO_FOLD = "none"
PARTS = ("train", "valid", "test")


def check_folds(clips: Iterable[Clip]) -> None:
    """One recording may serve two folds only with different classes, as some in UrbanSound8K do."""
    first: dict[tuple[str, str | None], Clip] = {}
    for clip in clips:
        other = first.setdefault((clip.source, clip.label), clip)
        if other.fold != clip.fold:
            raise AclibError(
                f"{clip.place}: source {clip.source}, class {clip.label} is in folds {other.fold} and {clip.fold} "
                f"({other.key} and {clip.key}), so test sounds would leak into training"
            )


def with_folds(data: DataDir, count: int = FOLDS, seed: int = 0) -> DataDir:
    """The data with its own folds, checked, or else with new ones that spread every class evenly."""
    if data.folds:
        check_folds(data.clips)
        return data
    clips_of: dict[str, Counter[str | None]] = defaultdict(Counter)
    for clip in data.clips:
        clips_of[clip.source][clip.label] += 1
    count = min(count, len(clips_of))
    totals = Counter(clip.label for clip in data.clips)
    sources = np.random.default_rng(seed).permutation(sorted(clips_of)).tolist()
    shares = {source: {label: n / totals[label] for label, n in clips_of[source].items()} for source in sources}
    filled = {label: np.zeros(count) for label in totals}
    sizes, fold_of = np.zeros(count), {}
    # Greedy, with the sources that matter most to some class first; each goes where its classes are scarcest.
    for source in sorted(sources, key=lambda source: -max(shares[source].values())):
        crowding = sum(share * filled[label] for label, share in shares[source].items())
        fold_of[source] = fold = int(np.lexsort((sizes, np.round(crowding, 12)))[0])
        sizes[fold] += clips_of[source].total()
        for label, share in shares[source].items():
            filled[label][fold] += share
    return data.with_clips(replace(clip, fold=str(fold_of[clip.source] + 1)) for clip in data.clips)


def split(data: DataDir, test_fold: str | None = None, valid_fold: str | None = None) -> dict[str, DataDir]:
    """Train, valid and test. By default the last fold tests and the one before the test fold validates."""
    folds = data.folds
    test_fold = test_fold or folds[-1]
    valid_fold = valid_fold or folds[folds.index(test_fold) - 1 if test_fold in folds else -1]
    for fold in (test_fold, valid_fold):
        if fold not in (*folds, NO_FOLD):
            raise AclibError(f"there is no fold {fold}; the folds are {', '.join(folds)}")
    if len(folds) <= (needed := (test_fold != NO_FOLD) + (valid_fold != NO_FOLD)):
        raise AclibError(f"this split needs {needed + 1} folds or source recordings, and there are {len(folds)}")
    if test_fold == valid_fold != NO_FOLD:
        raise AclibError(f"fold {test_fold} cannot both validate and test")
    names = {test_fold: "test", valid_fold: "valid"}
    parts = defaultdict(list)
    for clip in data.clips:
        parts[names.get(clip.fold or "", "train")].append(clip)
    trained = {clip.label for clip in parts["train"]}
    if untrained := sorted({str(clip.label) for clip in data.clips if clip.label not in trained}):
        raise AclibError(
            f"no training data would be left for {name_some(untrained)}; "
            f"a class needs recordings in at least {FEWEST_FOLDS} folds"
        )
    log.info(", ".join(f"{name}: {len(parts[name])} clips" for name in PARTS if name in parts))
    return {name: data.with_clips(clips) for name, clips in parts.items()}
