"""Events as lines of text."""

import json
from collections.abc import Callable

from aclib.core.events import Event
from aclib.io.tsv import cell


def _dcase(name: str, event: Event) -> str:
    return f"{cell(name)}\t{_audacity(name, event)}"


def _audacity(name: str, event: Event) -> str:
    return f"{event.onset:.3f}\t{event.offset:.3f}\t{cell(event.label)}\n"


def _json(name: str, event: Event) -> str:
    fields = {"filename": name, "onset": event.onset, "offset": event.offset, "event_label": event.label}
    return json.dumps(fields | {"probability": round(event.probability, 4)}) + "\n"


# The heading, and the line of an event in a named recording.
FORMATS: dict[str, tuple[str, Callable[[str, Event], str]]] = {
    "dcase": ("filename\tonset\toffset\tevent_label\n", _dcase),
    "audacity": ("", _audacity),
    "jsonl": ("", _json),
}
