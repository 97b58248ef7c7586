"""What every annotation format's reader is given, and what it returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.core.events import Event, Seconds
from aclib.core.targets import class_name
from aclib.corpus.datadir import Span, check_span
from aclib.corpus.sheets import Sheet, TableReader
from aclib.io.text import clean


class NoAnnotationsError(AclibError):
    """The file is in no annotation format, as opposed to being a faulty file in one."""


@dataclass(frozen=True)
class AnnotationFile:
    path: Path
    tables: TableReader
    tiers: tuple[str, ...] = ()  # of TextGrid and ELAN files; none for all

    @property
    def text(self) -> str:
        return self.tables.text(self.path)

    @cached_property
    def sheet(self) -> Sheet | None:
        """The table in it, if it has a header."""
        return self.tables.find(self.path)


@dataclass(frozen=True)
class Annotation:
    """One statement about a recording: an event, a tag, or, with neither, only that it was examined."""

    place: str  # for errors
    recording: str | None  # as the annotation names it; None if the annotation file's own name does
    event: Event | None = None  # its offset equals its onset for a point label
    tag: str | None = None
    is_unknown: bool = False  # nobody knows whether the event's or tag's class is there
    fold: str | None = None
    source: str | None = None
    alias: str | None = None  # the recording's other possible name
    ends_in: str | None = None  # the next recording, if the event runs on into it

    @property
    def label(self) -> str | None:
        return self.event.label if self.event else self.tag

    @property
    def span(self) -> Span | None:
        return (self.event.onset, self.event.offset) if self.event else None

    def with_label(self, label: str) -> "Annotation":
        return replace(self, event=replace(self.event, label=label)) if self.event else replace(self, tag=label)

    def name_known_to(self, is_known: Callable[[str], bool]) -> str:
        """The recording's name, or its alias where only that is known."""
        name = self.recording or ""
        return self.alias if self.alias and not is_known(name) and is_known(self.alias) else name


def timed(place: str, recording: str | None, onset: Seconds, offset: Seconds, label: str) -> Annotation:
    with concerning(place):
        check_span(onset, math.inf if offset == onset else offset)
        if not clean(label):
            raise AclibError(f"the event at {onset:g} s has no label")
    return Annotation(place, recording, Event(onset, offset, class_name(clean(label))))


def tagged(place: str, recording: str | None, label: str) -> Annotation:
    return Annotation(place, recording, tag=class_name(clean(label)) or None)
