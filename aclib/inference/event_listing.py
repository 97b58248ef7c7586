"""What `detect` prints: the events of files or of a live stream, with what their format says of each recording."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from aclib.core.errors import AclibError, concerning, name_some
from aclib.core.events import Seconds
from aclib.features.frontend import front_end_of
from aclib.inference.event_formats import EventFormat, Recording
from aclib.inference.options import DetectionOptions
from aclib.inference.recognizer import Recognizer
from aclib.inference.recordings import BatchOptions, detect_all
from aclib.io.audio import duration_of, sample_rate_of
from aclib.io.audio.live import Pcm
from aclib.io.audio.start_time import start_time_of
from aclib.io.model import Model
from aclib.parallel.jobs import ordered_map


def list_events(
    model: Model, names: Sequence[str], form: EventFormat, wanted: DetectionOptions, options: BatchOptions
) -> str:
    """Return the events of all the files as one text."""
    if form.with_dates:
        _check_starts(names)
    if form.draws_boxes and (pipes := [name for name in names[:-1] if _is_pipe(name)]):
        raise AclibError(f"{pipes[0]}: a table over several recordings needs their lengths, so they cannot be pipes")
    found = detect_all(model, names, wanted, options)

    recordings = [Recording(name, _start_of(name) if form.with_dates else None) for name, _ in found]
    if form.draws_boxes:
        band = _band_of(model)
        durations = ordered_map(_duration, [recording.name for recording in recordings[:-1]], options.nj)
        recordings = [
            replace(recording, band=_within_file(band, recording.name), earlier_seconds=earlier)
            for recording, earlier in zip(recordings, itertools.accumulate(durations, initial=0.0), strict=True)
        ]
    return form.text(zip(recordings, (events for _, events in found), strict=True))


def list_live_events(
    model: Model, descriptor: int, raw: Pcm | None, form: EventFormat, wanted: DetectionOptions, options: BatchOptions
) -> Iterator[str]:
    """Yield each event's line at once. The heading waits for the first, so that bad input prints nothing."""
    if form.with_dates:
        raise AclibError("-: a stream does not say when it began, so its events have no date and time")
    recording = Recording("-", band=_band_of(model) if form.draws_boxes else (0.0, 0.0))
    heading = form.heading()
    for event in Recognizer(model, options.backend_for(["-"])).follow(descriptor, wanted, raw):
        yield heading + form.line(recording, event)
        heading = ""
    yield heading


def _check_starts(names: Sequence[str]) -> None:
    """Fail before the long work. A file that cannot be read is left to be reported with the other bad ones."""
    undated = []
    for name in filter(os.path.exists, names):
        with suppress(AclibError, OSError):
            if start_time_of(name) is None:
                undated.append(name)
    if undated:
        raise _undated(undated)


def _start_of(name: str) -> datetime:
    with concerning(name):
        start = start_time_of(name)
    if start is None:
        raise _undated([name])
    return start


def _undated(names: Sequence[str]) -> AclibError:
    return AclibError(
        f"{name_some(names)}: no metadata says when the recording began, nor a name such as 20240501_210000.wav; "
        "rename it so, or leave out --date-time"
    )


def _band_of(model: Model) -> tuple[float, float]:
    framing = front_end_of(model).options
    return framing.low_freq, framing.high_freq


def _within_file(band: tuple[float, float], name: str) -> tuple[float, float]:
    """A file may have a lower rate than the model, and a box cannot reach above half of it."""
    if _is_pipe(name):
        return band
    with concerning(name):
        highest = sample_rate_of(Path(name)) / 2
    return (band[0] if band[0] < highest else 0.0), min(band[1], highest)


def _duration(name: str) -> Seconds:
    with concerning(name):
        return duration_of(Path(name))


def _is_pipe(name: str) -> bool:
    return os.path.exists(name) and not os.path.isfile(name)
