"""An archive seen as examined stretches of recordings, which is what a detector learns from."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aclib.core.errors import AclibError, concerning, name_some
from aclib.core.events import Event
from aclib.core.progress import log
from aclib.core.targets import Targets
from aclib.corpus.datadir import Stretch, read_data_dir, stretches_of
from aclib.corpus.labels import read_targets
from aclib.corpus.selection import Selection
from aclib.io.archive import Archive
from aclib.io.records import Utterance
from aclib.steps.chain import Chain
from aclib.steps.streaming import Context, joined


@dataclass(frozen=True, order=True)
class _Part:
    """One key of an archive with its margins. Frames count from the recording's start."""

    first: int
    end: int
    origin: int  # the key's own first frame
    position: int


@dataclass(frozen=True)
class _Run:
    """Consecutive frames of one stretch, and the parts that supply them, in order."""

    key: str
    source: str
    first: int
    end: int
    targets: Targets
    archive: Archive
    parts: Sequence[_Part]


class StretchArchive:
    """Reads like an archive in which each key is a stretch, joined from the whole recording or from its segments."""

    def __init__(self, archive: Archive, runs: Sequence[_Run]) -> None:
        self.path = archive.path
        self.header = archive.header
        self.keys = [run.key for run in runs]
        self.sources = [run.source for run in runs]
        self.lengths = np.array([run.end - run.first for run in runs], np.int64)
        self.starts = np.array([run.first for run in runs]) * archive.header.frame_shift
        self.margins = np.zeros((len(runs), 2), np.int64)
        self._runs = runs

    def whole(self, index: int) -> Utterance:
        return self.excerpt(index, 0, int(self.lengths[index]))

    def excerpt(self, index: int, first: int, last: int, context: Context = (0, 0)) -> Utterance:
        """Return frames `first` to `last` of one stretch, with as much of `context` as lies within it."""
        run = self._runs[index]
        left = min(context[0], first)
        right = min(context[1], run.end - run.first - last)
        frame, end = run.first + first - left, run.first + last + right
        blocks = []
        for part in run.parts[bisect.bisect_right(run.parts, frame, key=lambda part: part.end) :]:
            if frame >= end:
                break
            stop = min(end, part.end)
            blocks.append(run.archive.rows(part.position, frame - part.origin, stop - part.origin))
            frame = stop
        start = (run.first + first) * self.header.frame_shift
        return Utterance(run.key, joined(blocks), run.source, start, (left, right))


def select_stretches(
    archive: Archive,
    pending: Chain,
    labels_path: str,
    classes: tuple[str, ...] | None = None,
    negatives: Archive | None = None,
) -> Selection:
    """Select the stretches of a data directory or label file. Every key of `negatives` holds none of the classes."""
    stretches = _read_stretches(labels_path, archive)
    with concerning(labels_path):
        runs = _runs_of(stretches, archive)
    if negatives:
        runs += _runs_of([_whole_key(negatives, position, Targets()) for position in range(len(negatives))], negatives)
    classes = classes or tuple(sorted({label for run in runs for label in run.targets.labels}))
    targets = tuple(run.targets for run in runs)
    return Selection(StretchArchive(archive, runs), pending, np.arange(len(runs)), targets, classes)


def _read_stretches(labels_path: str, archive: Archive) -> list[Stretch]:
    if Path(labels_path).is_dir():
        return stretches_of(read_data_dir(labels_path, need_labels=True))
    targets = read_targets(labels_path)
    if missing := sorted(set(targets) - set(archive.keys)):
        raise AclibError(f"{labels_path}: {len(missing)} labelled keys are not in {archive.path}: {name_some(missing)}")
    return [_whole_key(archive, position, targets[key]) for position, key in enumerate(archive.keys) if key in targets]


def _whole_key(archive: Archive, position: int, targets: Targets) -> Stretch:
    key, onset = archive.keys[position], float(archive.starts[position])
    offset = onset + int(archive.lengths[position]) * archive.header.frame_shift
    return Stretch(key, archive.sources[position], onset, offset, (key,), targets)


def _runs_of(stretches: Sequence[Stretch], archive: Archive) -> list[_Run]:
    position_of = {key: position for position, key in enumerate(archive.keys)}
    runs, without_frames = [], []
    for stretch in stretches:
        keys = (stretch.recording,) if stretch.recording in position_of else stretch.keys
        if missing := [key for key in keys if key not in position_of]:
            raise AclibError(f"some labelled keys are not in {archive.path}: {name_some(missing)}")
        own = list(_covered(stretch, archive, [position_of[key] for key in keys]))
        if not own:
            without_frames.append(stretch.recording)
        runs += own
    if not runs:
        raise AclibError(f"{archive.path} has no frames of it")
    if without_frames:
        advice = "features of its wav.scp would have them"
        log.warning(
            "%s has no frames of some empty stretches of %s; %s", archive.path, name_some(without_frames), advice
        )
    return runs


def _covered(stretch: Stretch, archive: Archive, positions: Sequence[int]) -> Iterator[_Run]:
    """Yield the runs of the stretch that these keys cover: one, unless their margins leave gaps."""
    shift = archive.header.frame_shift
    groups: list[list[_Part]] = []
    for part in sorted(_part(archive, position) for position in positions):
        if not groups or part.first > groups[-1][-1].end:
            groups.append([part])
        elif part.end > groups[-1][-1].end:
            groups[-1].append(part)
    for parts in groups:
        first = max(parts[0].first, _first_frame_from(stretch.onset, shift))
        end = parts[-1].end if stretch.offset is None else min(parts[-1].end, _first_frame_from(stretch.offset, shift))
        # A tag may lie in any of several runs.
        targets = stretch.targets if len(groups) == 1 else _without_tags(stretch.targets)
        if end > first:
            name = stretch.recording if first == 0 else f"{stretch.recording} at {first * shift:.2f} s"
            yield _Run(name, stretch.source, first, end, targets, archive, parts)


def _part(archive: Archive, position: int) -> _Part:
    origin = round(archive.starts[position] / archive.header.frame_shift)
    left, right = archive.margins[position].tolist()
    return _Part(origin - left, origin + int(archive.lengths[position]) + right, origin, position)


def _without_tags(targets: Targets) -> Targets:
    maybe = tuple(Event(0, math.inf, tag) for tag in targets.tags)
    return replace(targets, tags=(), unexamined=targets.unexamined + maybe)


def _first_frame_from(time: float, frame_shift: float) -> int:
    """Return the first frame whose centre lies at or after this time."""
    return math.ceil(time / frame_shift - 1e-6)
