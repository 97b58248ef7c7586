"""Folds and splits that keep each source recording on one side."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.corpus.datadir import Clip, DataDir
from aclib.corpus.sampling import choose_sources

FOLDS = 5
FEWEST_FOLDS = 3  # one each to train, validate and test
GAP_SECONDS = 3.0  # between folds within a recording: twice the context that a segment carries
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
    return data.with_clips(_with_gaps([replace(clip, fold=str(fold_of[clip.source] + 1)) for clip in data.clips]))


def _with_gaps(clips: list[Clip]) -> list[Clip]:
    """Leave out segments that start too soon after one of another fold, whose sound they would share."""
    ends: dict[str, dict[str | None, float]] = defaultdict(dict)
    dropped = set()
    for clip in sorted(clips, key=lambda clip: clip.span or (0, 0)):
        if clip.span:
            own = ends[clip.recording]
            if any(clip.span[0] < end + GAP_SECONDS - 2e-3 for fold, end in own.items() if fold != clip.fold):
                dropped.add(clip.key)
            else:
                own[clip.fold] = max(own.get(clip.fold, 0), float("inf") if clip.span[1] == -1 else clip.span[1])
    if dropped:
        labels = Counter(clip.label for clip in clips if clip.key in dropped)
        counts = name_some([f"{count} of {label}" for label, count in labels.most_common()])
        log.info("left out segments to keep gaps of %g s between folds: %s", GAP_SECONDS, counts)
    return [clip for clip in clips if clip.key not in dropped]


def split(
    data: DataDir, test_fold: str | None = None, valid_fold: str | None = None, valid_share: float | None = None,
    drop_untrained: bool = False, seed: int = 0,
) -> dict[str, DataDir]:  # fmt: skip
    """Train, valid and test. By default the last fold tests and the one before the test fold validates."""
    folds = data.folds
    test_fold = test_fold or folds[-1]
    valid_fold = (
        NO_FOLD if valid_share else valid_fold or folds[folds.index(test_fold) - 1 if test_fold in folds else -1]
    )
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
    if valid_share:
        held = choose_sources([(clip.source, str(clip.label)) for clip in parts["train"]], valid_share, seed)
        if not held:
            raise AclibError("too few source recordings to hold any out for validation")
        parts["valid"] = [clip for clip in parts["train"] if clip.source in held]
        parts["train"] = [clip for clip in parts["train"] if clip.source not in held]
    trained = {clip.label for clip in parts["train"]}
    if untrained := sorted({str(clip.label) for clip in data.clips if clip.label not in trained}):
        if not drop_untrained:
            raise AclibError(
                f"no training data would be left for {name_some(untrained)}; "
                f"a class needs recordings in at least {FEWEST_FOLDS} folds"
            )
        log.warning("leaving out %d classes that have no training data: %s", len(untrained), name_some(untrained))
    return keep_classes({name: data.with_clips(clips) for name, clips in parts.items()}, trained)


def keep_classes(parts: Mapping[str, DataDir], classes: Collection[str | None]) -> dict[str, DataDir]:
    kept = {name: part.with_clips(c for c in part.clips if c.label in classes) for name, part in parts.items()}
    if empty := [name for name, part in kept.items() if not part.clips]:
        raise AclibError(f"no clips would be left in {empty[0]}")
    log.info(", ".join(f"{name}: {len(kept[name].clips)} clips" for name in PARTS if name in kept))
    return kept
