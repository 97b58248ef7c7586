"""A folder of recordings with sets of annotations, as a data directory."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from aclib.core.errors import AclibError, concerning, name_some
from aclib.core.events import Event, Seconds
from aclib.core.faults import report_faults
from aclib.core.progress import log, tracked
from aclib.core.targets import is_background
from aclib.corpus.annotations.annotation import Annotation
from aclib.corpus.annotations.recording import AnnotatedRecording, agreed
from aclib.corpus.annotations.sets import named_after, read_set
from aclib.corpus.datadir import DataDir
from aclib.corpus.datadir.contents import Member
from aclib.corpus.joining import check_apart
from aclib.corpus.naming import MediaIndex, absolute, unique_keys
from aclib.corpus.parts import fold_within, parts_of_files
from aclib.corpus.sheets import TableReader
from aclib.io.audio import duration_of
from aclib.io.media import source_for
from aclib.io.text import clean
from aclib.parallel.jobs import ordered_map

FEW_RECORDINGS = 10
BLOCKS_IN_CORPUS = 25
SHORTEST_BLOCK_SECONDS = 10.0

ByFile = dict[Path, list[Annotation]]  # by the media file


@dataclass(frozen=True)
class AnnotationOptions:
    background: bool = True
    point_length: Seconds = 0.5
    blocks: bool | None = None  # None: where there are few recordings
    tiers: tuple[str, ...] = ()
    skip_bad: bool = False


def read_annotated(
    root: Path, sets: Sequence[str], options: AnnotationOptions, tables: TableReader, workers: int | None = None
) -> DataDir:
    """Each of `sets` is `[NAME=]PATH`, where PATH is an annotation file or a folder of them."""
    index = MediaIndex(root)
    annotations_of = _read_sets(sets, index, options.tiers, tables)
    if unused := [str(file.relative_to(root)) for file in index.files if file not in annotations_of]:
        log.warning("leaving out %d files that no annotation names: %s", len(unused), name_some(unused))
    measured = _measure(sorted(annotations_of), workers, options.skip_bad)
    _share_crossing_events(annotations_of, index, {file: duration for file, (duration, _) in measured.items()})

    folds = {file: agreed(annotations_of[file], "fold") for file in measured}
    part_of = {} if {"valid", "test"} & set(folds.values()) else parts_of_files(root, measured)
    names = unique_keys(list(measured), root)
    recordings = [
        AnnotatedRecording(
            name=names[file],
            duration=duration,
            source=agreed(annotations_of[file], "source") or source,
            fold=fold_within(part_of.get(file), folds[file]),
            annotations=annotations_of[file],
            point_length=options.point_length,
        )
        for file, (duration, source) in measured.items()
    ]
    members = _members(recordings, options)
    unexamined = {recording.name: events for recording in recordings if (events := recording.unexamined())}
    data = DataDir({name: absolute(file) for file, name in names.items()}, (), (), unexamined).with_members(members)
    if not data.clips:
        raise AclibError(f"{', '.join(sets)}: no events")
    check_apart(data, data.folds)
    return data


def _read_sets(sets: Sequence[str], index: MediaIndex, tiers: tuple[str, ...], tables: TableReader) -> ByFile:
    """The classes of a named set were never examined in the recordings that it does not list."""
    by_name: dict[str, ByFile] = defaultdict(lambda: defaultdict(list))
    for text in sets:
        name, _, location = ("", "", text) if Path(text).exists() or "=" not in text else text.partition("=")
        for file, annotation in _paired(Path(location), index, tiers, tables):
            if name and annotation.label and not is_background(annotation.label):
                annotation = annotation.with_label(f"{annotation.label} ({clean(name)})")
            by_name[name][file].append(annotation)

    annotations_of: ByFile = defaultdict(list)
    for own in by_name.values():
        for file, annotations in own.items():
            annotations_of[file] += annotations
    if not any(annotation.label for annotations in annotations_of.values() for annotation in annotations):
        raise AclibError(f"{', '.join(sets)}: no events")
    for name, own in by_name.items():
        classes = {
            a.label for annotations in own.values() for a in annotations if a.label and not is_background(a.label)
        }
        for file in annotations_of.keys() - own.keys() if len(by_name) > 1 else ():
            annotations_of[file] += [Annotation(name, None, tag=label, is_unknown=True) for label in sorted(classes)]
    return dict(annotations_of)


def _paired(
    location: Path, index: MediaIndex, tiers: tuple[str, ...], tables: TableReader
) -> list[tuple[Path, Annotation]]:
    """One set's annotations, each with its media file."""
    index.forget_folders()

    def relative(file: Path) -> Path:
        bases = (location if location.is_dir() else index.root, location.parent)
        return next(
            file.absolute().relative_to(b.absolute()) for b in bases if file.absolute().is_relative_to(b.absolute())
        )

    def own_name(file: Path) -> str:
        """The name of the recording that the annotation file would be named after."""
        return named_after(Annotation("", None), relative(file)).name_known_to(index.has)

    found = []
    named_after_media: dict[Path, Path] = {}
    for file, annotations in read_set(location, tables, tiers, lambda file: index.has(own_name(file))):
        name, near = own_name(file), relative(file).parent.as_posix()
        if not annotations and index.has(name):
            annotations = [Annotation(str(file), None)]  # an empty label file says that its recording holds nothing
        elif not annotations:
            log.warning("%s: it has no annotations, and is named after no recording", file)
        for annotation in annotations:
            with concerning(annotation.place):
                if annotation.recording:
                    media = index.find(annotation.name_known_to(partial(index.has, near=near)), near)
                else:
                    media = index.find(name)
                    if (other := named_after_media.setdefault(media, file)).parent != file.parent:
                        raise AclibError(f"both this file and {other} seem to annotate {media}")
                if annotation.ends_in:  # which was examined too, then
                    found.append(
                        (index.find(annotation.ends_in, near), Annotation(annotation.place, annotation.ends_in))
                    )
            found.append((media, annotation))
    return found


def _measure(files: Sequence[Path], workers: int | None, skip_bad: bool) -> dict[Path, tuple[Seconds, str]]:
    """Each readable file's duration and source."""

    def measure(file: Path) -> tuple[Seconds, str] | str:
        try:
            return duration_of(file), source_for(file)
        except AclibError as error:
            return f"{file}: {error}"

    results = list(tracked(ordered_map(measure, files, workers), "measuring", len(files), "recordings"))
    good = {file: result for file, result in zip(files, results, strict=True) if not isinstance(result, str)}
    report_faults([result for result in results if isinstance(result, str)], len(good), len(files), "files", skip_bad)
    return good


def _share_crossing_events(annotations_of: ByFile, index: MediaIndex, durations: Mapping[Path, Seconds]) -> None:
    """Turn an event that runs on into the next file into one event in each."""
    for file, duration in durations.items():
        for number, annotation in enumerate(annotations_of[file]):
            event = annotation.event
            if annotation.ends_in and event and event.offset > duration:
                annotations_of[file][number] = replace(annotation, event=replace(event, offset=duration))
                with concerning(annotation.place):
                    following = index.find(annotation.ends_in)
                rest = Event(0.0, round(event.offset - duration, 9), event.label)
                annotations_of.get(following, []).append(Annotation(annotation.place, annotation.ends_in, rest))


def _members(recordings: Sequence[AnnotatedRecording], options: AnnotationOptions) -> list[Member]:
    if not any(annotation.event for recording in recordings for annotation in recording.annotations):
        return [recording.untimed_member(options.background) for recording in recordings]
    block_seconds = _block_seconds(recordings, options.blocks)
    return [
        member
        for recording in recordings
        for member in recording.timed_members(max(1, round(recording.duration / block_seconds)), options.background)
    ]


def _block_seconds(recordings: Sequence[AnnotatedRecording], wanted: bool | None) -> Seconds:
    """The length of a block; infinite for none. By default there are blocks where sources are few and not named."""
    if wanted is None:
        are_named = any(annotation.source for own in recordings for annotation in own.annotations)
        wanted = not are_named and len({recording.source for recording in recordings}) < FEW_RECORDINGS
    seconds = sum(recording.duration for recording in recordings)
    return max(SHORTEST_BLOCK_SECONDS, seconds / BLOCKS_IN_CORPUS) if wanted else math.inf
