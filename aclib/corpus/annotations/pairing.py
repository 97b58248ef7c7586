"""A reference and an estimate side by side, by recording."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.core.events import Event
from aclib.core.progress import log
from aclib.core.targets import Targets, is_background
from aclib.corpus.annotations.annotation import Annotation
from aclib.corpus.annotations.sets import named_after, read_set
from aclib.corpus.datadir import Stretch, read_data_dir, stretches_of
from aclib.corpus.datadir.contents import differing_only_in_case
from aclib.corpus.naming import NameIndex
from aclib.corpus.sheets import TableReader
from aclib.io.text import clean


@dataclass(frozen=True)
class _Listed:
    """What a file or folder of annotations lists."""

    annotations: Sequence[Annotation]
    is_nameless: bool  # one file that names no recording, so that it has only its own name to go by

    def targets(self, other_names: Iterable[str]) -> dict[str, Targets]:
        """By recording. One that has two names goes by that which the other side knows."""
        others, grouped = NameIndex(set(other_names)), defaultdict(list)
        for annotation in self.annotations:
            grouped[_plain(annotation.name_known_to(lambda name: bool(others.matches(name))))].append(annotation)
        return {name: _targets(annotations) for name, annotations in grouped.items()}


def read_both(
    reference_path: Path, estimate_path: Path, tables: TableReader
) -> tuple[list[Stretch], dict[str, list[Event]]]:
    """The examined stretches, and the estimated events under the reference's names of recordings and labels.

    A recording that only the estimate lists counts as examined and empty.
    """
    found = _read(estimate_path, tables)
    if (reference_path / "wav.scp").exists():
        stretches, is_nameless = _stretches_by_path(reference_path), False
    else:
        true = _read(reference_path, tables)
        reference = true.targets(annotation.recording or "" for annotation in found.annotations)
        stretches = [_whole(name, targets) for name, targets in reference.items()]
        is_nameless = true.is_nameless
    tables.finish()
    if not any(stretch.targets.events for stretch in stretches):
        log.warning("%s holds no events, so every estimate is a false alarm and recall is undefined", reference_path)

    names = {stretch.recording for stretch in stretches}
    estimate = {name: list(targets.events) for name, targets in found.targets(names).items()}
    if len(names) == len(estimate) == 1 and (is_nameless or found.is_nameless):
        estimate = dict(zip(names, estimate.values(), strict=True))
    estimate = _with_names_of(names, estimate, reference_path, estimate_path)
    stretches += [_whole(name, Targets()) for name in estimate if name not in names]
    return stretches, _with_spelling_of([stretch.targets for stretch in stretches], estimate)


def _read(path: Path, tables: TableReader) -> _Listed:
    annotations, is_nameless = [], False
    for file, own in read_set(path, tables, (), is_required=lambda _: False):
        is_nameless = not path.is_dir() and not any(annotation.recording for annotation in own)
        relative = file.relative_to(path) if path.is_dir() else Path(file.name)
        if not own and path.is_dir():
            own = [Annotation(str(file), None)]
        annotations += [annotation if annotation.recording else named_after(annotation, relative) for annotation in own]
    return _Listed(annotations, is_nameless)


def _stretches_by_path(folder: Path) -> list[Stretch]:
    """A data directory's stretches, with their recordings named as detect names them."""
    data = read_data_dir(folder, need_labels=True)
    if not data.is_timed:
        raise AclibError(f"{folder}: it has no timed events; `prepare-data annotations` makes a directory that does")
    return [replace(own, recording=_plain(data.recordings[own.recording])) for own in stretches_of(data)]


def _whole(recording: str, targets: Targets) -> Stretch:
    return Stretch(recording, recording, 0.0, None, (), targets)


def _targets(annotations: Sequence[Annotation]) -> Targets:
    """Rows labelled background only say that the recording was examined."""
    events, unexamined = [], []
    for annotation in annotations:
        if annotation.label is None or is_background(annotation.label):
            continue
        if annotation.is_unknown:
            unexamined.append(annotation.event or Event(0.0, math.inf, annotation.label))
        elif annotation.event:
            events.append(annotation.event)
        else:
            raise AclibError(f"{annotation.place}: {annotation.label} has no times, and only events can be scored here")
    return Targets(tuple(events), unexamined=tuple(unexamined))


def _with_names_of(
    reference: Collection[str], listed: Mapping[str, list[Event]], reference_path: Path, estimate_path: Path
) -> dict[str, list[Event]]:
    """Two names are one recording where one path is the tail of the other."""
    index, estimate = NameIndex(reference), dict[str, list[Event]]()
    for name, events in listed.items():
        fits = [name] if name in reference else index.matches(name)
        if len(fits) > 1 or (fits and fits[0] != name and (fits[0] in estimate or fits[0] in listed)):
            raise AclibError(f"{estimate_path}: cannot tell which recording of {reference_path} is {name}")
        estimate[fits[0] if fits else name] = events
    if reference and (unknown := [name for name in estimate if name not in reference]):
        if len(unknown) == len(estimate):
            raise AclibError(f"{reference_path} names none of the recordings in {estimate_path}: {name_some(unknown)}")
        log.warning("%s does not list %s, so all events there are false alarms", reference_path, name_some(unknown))
    return estimate


def _with_spelling_of(reference: Iterable[Targets], estimate: Mapping[str, list[Event]]) -> dict[str, list[Event]]:
    """An estimated label that differs from a true one only in letter case is that label."""
    true = {event.label for targets in reference for event in (*targets.events, *targets.unexamined)}
    found = {event.label for events in estimate.values() for event in events}
    if twins := differing_only_in_case(true):
        log.warning("the reference has labels that differ only in letter case, as classes apart: %s", ", ".join(twins))
    by_folded = {label.casefold(): label for label in true - set(twins)}
    spelling = {label: by_folded[label.casefold()] for label in found - true if label.casefold() in by_folded}
    if spelling:
        pairs = [f"{label} as {spelling[label]}" for label in sorted(spelling)]
        log.warning("counting labels that differ only in letter case as one: %s", name_some(pairs))
    if true and found and true.isdisjoint({*found, *spelling.values()}):
        log.warning("no estimated label (%s) is in the reference (%s)", *(name_some(sorted(s)) for s in (found, true)))
    return {
        name: [replace(event, label=spelling.get(event.label, event.label)) for event in events]
        for name, events in estimate.items()
    }


def _plain(name: str) -> str:
    return clean(name).replace("\\", "/").removeprefix("./")
