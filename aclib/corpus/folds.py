"""Folds that keep each source recording on one side."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.corpus.datadir import PARTS, Clip, DataDir, Examined
from aclib.corpus.datadir.contents import Member
from aclib.corpus.datadir.stretches import grouped_clips, time_of

FOLDS = 5
GAP_SECONDS = 3.0  # between folds within a recording: twice the context that a segment carries
TIME_TOLERANCE = 2e-3  # times are rounded in files, and a block is not cut within a millisecond of an event's edge


def check_folds(clips: Iterable[Clip]) -> None:
    """One recording may serve two folds only with different classes, as some in UrbanSound8K do."""
    first: dict[tuple[str, str], Clip] = {}
    for clip in clips:
        for label in clip.labels:
            other = first.setdefault((clip.source, label), clip)
            if other.fold != clip.fold:
                raise AclibError(
                    f"{clip.place}: source {clip.source}, class {label} is in folds {other.fold} and {clip.fold} "
                    f"({other.key} and {clip.key}), so test sounds would leak into training"
                )


def folds_that_test(data: DataDir) -> list[str]:
    """The folds that take turns at testing; only `test`, where the corpus has a test part of its own."""
    return ["test"] if "test" in data.folds else [fold for fold in data.folds if fold not in PARTS]


def with_folds(data: DataDir, count: int = FOLDS, seed: int = 0) -> DataDir:
    """The data with its own folds, checked. If none of those can test, new folds spread every class evenly."""
    if data.folds:
        if unplaced := next((member for member in data.members if member.fold is None), None):
            raise AclibError(f"{unplaced.place}: {unplaced.recording} has no fold, though others have one")
        check_folds(data.clips)
    if folds_that_test(data):
        return data
    training = data.with_members(member for member in data.members if member.fold != "valid")
    if not training.clips:
        raise AclibError("the corpus has a validation part and no training part")
    fold_of = _deal(_class_counts(training.clips), count, seed)
    # Sources without clips come last and in turn, so that no fold has only such.
    empty = sorted({stretch.source for stretch in training.examined} - set(fold_of))
    fold_of |= dict(zip(empty, itertools.cycle(sorted(set(fold_of.values())))))
    data = data.with_folds(lambda member: "valid" if member.fold == "valid" else fold_of[member.source])
    return with_gaps(data, lambda member: member.fold)


def _class_counts(clips: Iterable[Clip]) -> dict[str, Counter[str]]:
    """For each source, its clips of each class."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for clip in clips:
        counts[clip.source].update(clip.labels)
    return dict(counts)


def _deal(counts: Mapping[str, Counter[str]], folds: int, seed: int) -> dict[str, str]:
    """A fold for each source. Those that matter most to some class go first, each where its classes are scarcest."""
    folds = min(folds, len(counts))
    totals = Counter[str]()
    for own in counts.values():
        totals.update(own)
    sources = np.random.default_rng(seed).permutation(sorted(counts)).tolist()
    shares = {source: {label: n / totals[label] for label, n in counts[source].items()} for source in sources}

    filled = {label: np.zeros(folds) for label in totals}
    sizes, fold_of = np.zeros(folds), {}
    for source in sorted(sources, key=lambda source: -max(shares[source].values())):
        crowding = sum(share * filled[label] for label, share in shares[source].items())
        fold = int(np.lexsort((sizes, np.round(crowding, 12)))[0])
        fold_of[source] = str(fold + 1)
        sizes[fold] += counts[source].total()
        for label, share in shares[source].items():
            filled[label][fold] += share
    return fold_of


def with_gaps(data: DataDir, side_of: Callable[[Member], str | None], report: bool = True) -> DataDir:
    """Leave out what starts too soon after the other side's part of the same recording, whose sound it would share.

    A timed stretch is shortened, and loses the clips that start in the gap.
    """
    ends: dict[str, dict[str | None, float]] = defaultdict(dict)  # by recording and side
    stretches, dropped = [], set[str]()
    for member, clips in grouped_clips(data):
        side, (onset, offset), own_ends = side_of(member), time_of(member), ends[member.recording]
        earliest = max((end + GAP_SECONDS for other, end in own_ends.items() if other != side), default=0.0)
        kept = [clip for clip in clips if time_of(clip)[0] >= earliest - TIME_TOLERANCE]
        dropped |= {clip.key for clip in clips} - {clip.key for clip in kept}
        if isinstance(member, Examined) and earliest < offset:
            start = min([max(onset, earliest), *(time_of(clip)[0] for clip in kept)])
            stretches.append(replace(member, span=(start, member.span[1])))
        elif not kept:
            continue
        own_ends[side] = max(own_ends.get(side, 0), offset)
    if dropped and report:
        labels = Counter(label for clip in data.clips if clip.key in dropped for label in clip.labels)
        counts = name_some([f"{count} of {label}" for label, count in labels.most_common()])
        log.info("left out segments to keep gaps of %g s between folds: %s", GAP_SECONDS, counts)
    return data.with_members([*(clip for clip in data.clips if clip.key not in dropped), *stretches])
