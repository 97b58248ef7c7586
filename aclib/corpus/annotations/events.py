"""What every annotation reader returns."""

from dataclasses import dataclass

from aclib.core.errors import AclibError, concerning
from aclib.corpus.datadir import check_span
from aclib.io.text import clean


@dataclass(frozen=True)
class Event:
    recording: str | None  # as the annotation names it; None if the annotation file's own name does
    onset: float
    offset: float  # equal to the onset for a point label
    label: str
    place: str


def make_event(place: str, recording: str | None, onset: float, offset: float, label: str) -> Event:
    with concerning(place):
        check_span(onset, float("inf") if offset == onset else offset)
        if not clean(label):
            raise AclibError(f"the event at {onset:g} s has no label")
    return Event(recording, onset, offset, clean(label), place)
