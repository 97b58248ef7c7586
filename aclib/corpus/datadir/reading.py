"""Reading a data directory, whether aclib or a person wrote it."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from aclib.core.errors import AclibError, concerning, name_some
from aclib.core.events import Event
from aclib.corpus.datadir.contents import RECORDING_END, Clip, DataDir, Examined, Span, check_span
from aclib.io.text import clean, keyed_lines, numbered_lines, parse_seconds, read_text

INCOMPLETE_MARK = ".incomplete"
CLIP_FIELDS = ("label", "source", "fold")  # each has a file utt2FIELD


def read_wav_scp(path: str | Path) -> DataDir:
    entries = keyed_lines(path, numbered_lines(read_text(path)), "audio file")
    if not entries:
        raise AclibError(f"{path}: it lists no recordings")
    clips = tuple(Clip(name, name, name, place=f"{path}:{number}") for name, (number, _) in entries.items())
    return DataDir({name: location for name, (_, location) in entries.items()}, clips)


def read_data_dir(folder: str | Path, need_labels: bool = False, fields: Collection[str] = CLIP_FIELDS) -> DataDir:
    """Only the files of `fields` are read; what was and was not examined goes with the labels."""
    folder = Path(folder)
    if (folder / INCOMPLETE_MARK).exists():
        raise AclibError(f"{folder}: the stage that wrote it was interrupted; run that stage again")
    if not (folder / "wav.scp").is_file():
        raise AclibError(f"{folder}: not a data directory, for it has no wav.scp; prepare-data makes one")
    if need_labels and not (folder / "utt2label").is_file():
        raise AclibError(f"{folder}: it has no utt2label")

    data = read_wav_scp(folder / "wav.scp")
    clips = _read_segments(folder / "segments", data.recordings) if (folder / "segments").exists() else data.clips
    for field in fields:
        if (folder / f"utt2{field}").exists():
            clips = _with_field(clips, folder / f"utt2{field}", field)
    if "label" in fields and (folder / "stretches").exists():
        data = replace(data, examined=_read_stretches(folder / "stretches", data.recordings))
    if "label" in fields and (folder / "unexamined").exists():
        data = replace(data, unexamined=_read_unexamined(folder / "unexamined", data.recordings))
    return data.with_clips(clips)


def _with_field(clips: tuple[Clip, ...], path: Path, field: str) -> tuple[Clip, ...]:
    from aclib.corpus.label_files import read_tags, read_values  # slow to import, and a wav.scp needs none of it

    values = read_tags(path) if field == "label" else read_values(path, field)
    if missing := [clip.key for clip in clips if clip.key not in values]:
        raise AclibError(f"{path}: no {field} for {name_some(missing)}")
    if extra := sorted(set(values) - {clip.key for clip in clips}):
        raise AclibError(f"{path}: no audio for {name_some(extra)}")
    attribute = "labels" if field == "label" else field
    return tuple(replace(clip, **{attribute: values[clip.key]}) for clip in clips)  # type: ignore[arg-type]


def _read_segments(path: Path, recordings: Mapping[str, str]) -> tuple[Clip, ...]:
    clips = []
    for key, (number, rest) in keyed_lines(path, numbered_lines(read_text(path)), "recording").items():
        place, fields = f"{path}:{number}", clean(rest).split()
        with concerning(place):
            if len(fields) != 3:
                raise AclibError("a line is KEY RECORDING START END")
            recording, span = _recording_and_span(fields, recordings)
        clips.append(Clip(key, recording, recording, span=span, place=place))
    if not clips:
        raise AclibError(f"{path}: it lists no segments")
    return tuple(clips)


def _read_stretches(path: Path, recordings: Mapping[str, str]) -> tuple[Examined, ...]:
    stretches = []
    for number, line in numbered_lines(read_text(path)):
        place, fields = f"{path}:{number}", clean(line).split()
        with concerning(place):
            if len(fields) not in (4, 5):
                raise AclibError("a line is RECORDING START END SOURCE, and perhaps FOLD")
            recording, span = _recording_and_span(fields, recordings)
        fold = fields[4] if len(fields) == 5 else None
        stretches.append(Examined(recording, span, fields[3], fold, place))

    stretches.sort(key=lambda stretch: (stretch.recording, stretch.span))
    for earlier, later in itertools.pairwise(stretches):
        end = math.inf if earlier.span[1] == RECORDING_END else earlier.span[1]
        if later.recording == earlier.recording and later.span[0] < end:
            raise AclibError(f"{later.place}: this stretch overlaps the one at {earlier.place}")
    return tuple(stretches)


def _read_unexamined(path: Path, recordings: Mapping[str, str]) -> dict[str, tuple[Event, ...]]:
    unexamined = defaultdict(list)
    for number, line in numbered_lines(read_text(path)):
        fields = clean(line).split(maxsplit=3)
        with concerning(f"{path}:{number}"):
            if len(fields) != 4:
                raise AclibError("a line is RECORDING START END LABEL")
            recording, (onset, offset) = _recording_and_span(fields, recordings)
        unexamined[recording].append(Event(onset, math.inf if offset == RECORDING_END else offset, fields[3]))
    return {recording: tuple(events) for recording, events in unexamined.items()}


def _recording_and_span(fields: list[str], recordings: Mapping[str, str]) -> tuple[str, Span]:
    """Parse the first three fields, which are RECORDING START END."""
    recording, onset, offset = fields[0], parse_seconds(fields[1]), parse_seconds(fields[2])
    if recording not in recordings:
        raise AclibError(f"wav.scp has no recording {recording}")
    check_span(onset, math.inf if offset == RECORDING_END else offset)
    return recording, (onset, offset)
