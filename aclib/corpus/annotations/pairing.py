"""Two lists of events side by side, by recording."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.corpus.annotations.delimited import read_events_and_eventless
from aclib.io.text import clean

Timelines = dict[str, list[tuple[float, float, str]]]


def read_both(reference_path: Path, estimate_path: Path) -> tuple[Timelines, Timelines]:
    """The estimate's recordings take the reference's names, where one path is the tail of the other."""
    reference, listed = _read(reference_path), _read(estimate_path)
    by_file_name, estimate = defaultdict(list), Timelines()
    for name in reference:
        by_file_name[PurePosixPath(name).name].append(name)
    for name, events in listed.items():
        alike = by_file_name[PurePosixPath(name).name]
        fits = [name] if name in reference else [n for n in alike if name.endswith(f"/{n}") or n.endswith(f"/{name}")]
        if len(fits) > 1 or (fits and fits[0] != name and (fits[0] in estimate or fits[0] in listed)):
            raise AclibError(f"{estimate_path}: cannot tell which recording of {reference_path} is {name}")
        estimate[fits[0] if fits else name] = events
    if unknown := [name or "(no file column)" for name in estimate if name not in reference]:
        if reference and len(unknown) == len(estimate):
            raise AclibError(f"{reference_path} names none of the recordings in {estimate_path}: {name_some(unknown)}")
        log.warning("%s does not list %s, so all events there are false alarms", reference_path, name_some(unknown))
    return reference, estimate


def _read(path: Path) -> Timelines:
    timelines: Timelines = defaultdict(list)
    events, eventless = read_events_and_eventless(path)
    for event in events:
        timelines[_plain(event.recording or "")].append((event.onset, event.offset, event.label))
    return {_plain(row.cells.get("file", "")): [] for row in eventless} | timelines


def _plain(name: str) -> str:
    return clean(name).replace("\\", "/").removeprefix("./")
