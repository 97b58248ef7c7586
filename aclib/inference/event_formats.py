"""Events as lines of text, in the forms that `detect` prints."""

import csv
import io
import json
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from aclib.core.events import Event, Seconds
from aclib.io.tsv import cell

DCASE_HEADINGS = ("filename", "onset", "offset", "event_label")
RAVEN_HEADINGS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin Path", "File Offset (s)", "Annotation", "Confidence"),
)


@dataclass(frozen=True)
class Recording:
    """What a line may say about the recording of its event."""

    name: str
    start: datetime | None = None  # of its first sample
    band: tuple[float, float] = (0.0, 0.0)  # in Hz: what the model heard of it
    earlier_seconds: Seconds = 0.0  # of all the recordings before it

    def time_of(self, event: Event) -> str:
        """Return the date and time of the onset in ISO 8601, with a zone if the recorder stated one."""
        if self.start is None:
            return ""
        return (self.start + timedelta(seconds=round(event.onset, 3))).isoformat(timespec="milliseconds")


class EventFormat(ABC):
    """One output's lines. An event whose offset is infinite has begun, and not yet ended."""

    names_recordings = True
    holds_dates = True
    holds_open_events = True
    draws_boxes = False  # whether it needs each recording's band, and its place in the sequence of all

    def __init__(self, with_dates: bool = False) -> None:
        self.with_dates = with_dates

    @abstractmethod
    def heading(self) -> str:
        """Return what stands above the first event."""

    @abstractmethod
    def line(self, recording: Recording, event: Event) -> str:
        """Return the next event's line, with its line end."""

    def text(self, found: Iterable[tuple[Recording, Iterable[Event]]]) -> str:
        return self.heading() + "".join(self.line(recording, event) for recording, events in found for event in events)

    def _row(self, cells: Iterable[str], date: str) -> str:
        return self._joined([*cells, date] if self.with_dates else cells)

    def _joined(self, cells: Iterable[str]) -> str:
        return "\t".join(cells) + "\n"


class Tsv(EventFormat):
    """DCASE's four columns."""

    def heading(self) -> str:
        return self._row(DCASE_HEADINGS, "date_time")

    def line(self, recording: Recording, event: Event) -> str:
        return self._row([cell(recording.name), *_times_and_label(event)], recording.time_of(event))


class Csv(EventFormat):
    def heading(self) -> str:
        return self._row([*DCASE_HEADINGS, "confidence"], "date_time")

    def line(self, recording: Recording, event: Event) -> str:
        cells = [cell(recording.name), *_times_and_label(event), _confidence(event)]
        return self._row(cells, recording.time_of(event))

    def _joined(self, cells: Iterable[str]) -> str:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerow(cells)
        return text.getvalue()


class Audacity(EventFormat):
    """A label track, which has room for nothing but two times and a label."""

    names_recordings = False
    holds_dates = False
    holds_open_events = False

    def heading(self) -> str:
        return ""

    def line(self, recording: Recording, event: Event) -> str:
        return self._joined(_times_and_label(event))


class Raven(EventFormat):
    """A selection table. Begin Time runs on through the sequence of files, and File Offset is the time within one."""

    holds_open_events = False
    draws_boxes = True

    def __init__(self, with_dates: bool = False) -> None:
        super().__init__(with_dates)
        self._selections = 0

    def heading(self) -> str:
        return self._row(RAVEN_HEADINGS, "Date Time")

    def line(self, recording: Recording, event: Event) -> str:
        self._selections += 1
        # Each term is rounded by itself, so that End Time less Begin Time is the same in any sequence.
        earlier = round(recording.earlier_seconds, 3)
        times = [_seconds(earlier + round(time, 3)) for time in (event.onset, event.offset)]
        band = [f"{hertz:.1f}" for hertz in recording.band]
        path = recording.name if recording.name == "-" else os.path.abspath(recording.name)  # Raven runs elsewhere
        box = [str(self._selections), "Spectrogram 1", "1", *times, *band]
        cells = [*box, cell(path), _seconds(event.onset), cell(event.label), _confidence(event)]
        return self._row(cells, recording.time_of(event))


class JsonLines(EventFormat):
    def heading(self) -> str:
        return ""

    def line(self, recording: Recording, event: Event) -> str:
        fields = {
            "filename": recording.name,
            "onset": event.onset,
            "offset": None if event.offset == math.inf else event.offset,
            "event_label": event.label,
            "probability": round(event.probability, 4),
        }
        if self.with_dates:
            fields["date_time"] = recording.time_of(event)
        return json.dumps(fields) + "\n"


FORMATS: dict[str, type[EventFormat]] = {
    "tsv": Tsv,
    "csv": Csv,
    "audacity": Audacity,
    "raven": Raven,
    "jsonl": JsonLines,
    "dcase": Tsv,
}


def _times_and_label(event: Event) -> list[str]:
    return [_seconds(event.onset), _seconds(event.offset), cell(event.label)]


def _seconds(time: Seconds) -> str:
    return "" if time == math.inf else f"{time:.3f}"


def _confidence(event: Event) -> str:
    return f"{event.probability:.4f}"
