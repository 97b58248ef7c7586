"""A reference and an estimate side by side, by recording."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.core.events import Event
from aclib.core.progress import log
from aclib.core.targets import Targets, is_background
from aclib.corpus.annotations.annotation import Annotation
from aclib.corpus.annotations.sets import named_after, read_set
from aclib.corpus.datadir.contents import differing_only_in_case
from aclib.corpus.naming import NameIndex
from aclib.corpus.sheets import TableReader
from aclib.io.text import clean


@dataclass(frozen=True)
class _Side:
    path: Path
    annotations: Sequence[Annotation]
    is_nameless: bool  # one file that names no recording, so that it has only its own name to go by

    def by_recording(self, is_known: Callable[[str], bool]) -> dict[str, list[Annotation]]:
        grouped = defaultdict(list)
        for annotation in self.annotations:
            grouped[_plain(annotation.name_known_to(is_known))].append(annotation)
        return grouped

    def knows(self) -> Callable[[str], bool]:
        index = NameIndex({name for own in self.annotations for name in (own.recording, own.alias) if name})
        return lambda name: bool(index.matches(name))


def read_both(
    reference_path: Path, estimate_path: Path, tables: TableReader
) -> tuple[dict[str, Targets], dict[str, list[Event]]]:
    """Each is a file or a folder. The estimate takes the reference's names of recordings and spelling of labels."""
    sides = _read(reference_path, tables), _read(estimate_path, tables)
    true, found = sides[0].by_recording(sides[1].knows()), sides[1].by_recording(sides[0].knows())
    if len(true) == len(found) == 1 and any(side.is_nameless for side in sides):
        found = dict(zip(true, found.values(), strict=True))
    reference = {name: _targets(annotations) for name, annotations in true.items()}
    if not any(targets.events for targets in reference.values()):
        log.warning("%s holds no events, so every estimate is a false alarm and recall is undefined", reference_path)

    estimate = {name: list(_targets(annotations).events) for name, annotations in found.items()}
    if sides[1].is_nameless and not any(estimate.values()):
        estimate = {}
    estimate = _with_names_of(reference, estimate, reference_path, estimate_path)
    return reference, _with_spelling_of(reference, estimate)


def _read(path: Path, tables: TableReader) -> _Side:
    annotations, is_nameless = [], False
    for file, own in read_set(path, tables, (), is_required=lambda _: True):
        is_nameless = not path.is_dir() and not any(annotation.recording for annotation in own)
        relative = file.relative_to(path) if path.is_dir() else Path(file.name)
        if not own and path.is_dir():
            own = [Annotation(str(file), None)]
        annotations += [annotation if annotation.recording else named_after(annotation, relative) for annotation in own]
    return _Side(path, annotations, is_nameless)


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
    reference: Mapping[str, Targets], listed: Mapping[str, list[Event]], reference_path: Path, estimate_path: Path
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


def _with_spelling_of(reference: Mapping[str, Targets], estimate: Mapping[str, list[Event]]) -> dict[str, list[Event]]:
    """An estimated label that differs from a true one only in letter case is that label."""
    true = {event.label for targets in reference.values() for event in (*targets.events, *targets.unexamined)}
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
