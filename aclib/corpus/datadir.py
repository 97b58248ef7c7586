"""Kaldi's data directory: recordings, the clips in them, and what is known of each clip."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from aclib.core.errors import AclibError, concerning, name_some
from aclib.corpus.labels import read_labels
from aclib.io.atomic import atomic_files
from aclib.io.text import clean, keyed_lines, numbered_lines, parse_seconds, read_text

CLIP_FILES = {"label": "utt2label", "source": "utt2source", "fold": "utt2fold"}
FILES = ("wav.scp", "segments", *CLIP_FILES.values())
OVERSHOOT_SECONDS = 0.5  # how far a segment may run past its recording, as in Kaldi
INCOMPLETE_MARK = ".incomplete"


@dataclass(frozen=True)
class Clip:
    key: str
    recording: str
    source: str
    label: str | None = None
    fold: str | None = None
    span: tuple[float, float] | None = None  # seconds; an end of -1 is the recording's end
    place: str = ""  # the line that defines it, for errors


@dataclass(frozen=True)
class DataDir:
    recordings: Mapping[str, str]  # name to path or command
    clips: tuple[Clip, ...]

    @property
    def folds(self) -> list[str]:
        return sorted({clip.fold for clip in self.clips if clip.fold is not None}, key=fold_order)

    def labels_that_differ_by_case(self) -> list[str]:
        labels = {clip.label for clip in self.clips if clip.label}
        uses = Counter(label.casefold() for label in labels)
        return sorted((label for label in labels if uses[label.casefold()] > 1), key=lambda x: (x.casefold(), x))

    def with_clips(self, clips: Iterable[Clip]) -> "DataDir":
        kept = tuple(clips)
        return DataDir({clip.recording: self.recordings[clip.recording] for clip in kept}, kept)


def fold_order(fold: str) -> tuple[bool, int, str]:
    """Numbers by their value, then names."""
    return not fold.isdecimal(), len(fold) * fold.isdecimal(), fold


def read_wav_scp(path: str | Path) -> DataDir:
    entries = keyed_lines(path, numbered_lines(read_text(path)), "audio file")
    if not entries:
        raise AclibError(f"{path}: it lists no recordings")
    clips = tuple(Clip(name, name, name, place=f"{path}:{number}") for name, (number, _) in entries.items())
    return DataDir({name: location for name, (_, location) in entries.items()}, clips)


def read_data_dir(folder: str | Path, need_labels: bool = False, fields: Iterable[str] = CLIP_FILES) -> DataDir:
    folder = Path(folder)
    if (folder / INCOMPLETE_MARK).exists():
        raise AclibError(f"{folder}: the stage that wrote it was interrupted; run that stage again")
    if not (folder / "wav.scp").is_file():
        raise AclibError(f"{folder}: not a data directory, for it has no wav.scp; prepare-data makes one")
    if need_labels and not (folder / "utt2label").is_file():
        raise AclibError(f"{folder}: it has no utt2label")
    data = read_wav_scp(folder / "wav.scp")
    clips = _read_segments(folder / "segments", data) if (folder / "segments").exists() else list(data.clips)
    for field in fields:
        if (folder / (name := CLIP_FILES[field])).exists():
            values = read_labels(folder / name, field)
            if missing := [clip.key for clip in clips if clip.key not in values]:
                raise AclibError(f"{folder / name}: no {field} for {name_some(missing)}")
            if extra := sorted(set(values) - {clip.key for clip in clips}):
                raise AclibError(f"{folder / name}: no audio for {name_some(extra)}")
            clips = [replace(clip, **{field: values[clip.key]}) for clip in clips]  # type: ignore[arg-type]
    return data.with_clips(clips)


def write_data_dirs(contents: Mapping[Path, DataDir | None]) -> None:
    """Replace or, for None, remove the files of these data directories. Other files in them are left alone."""
    tables = {folder: _tables(data) for folder, data in contents.items() if data}
    existing = [folder for folder in contents if folder.exists()]
    with ExitStack() as stack:
        for folder, files in tables.items():
            scratch = stack.enter_context(atomic_files(folder))
            for name, table in files.items():
                (scratch / name).write_text("".join(f"{key} {value}\n" for key, value in table.items()), "utf-8")
        # Several renames are not one, so the old files go first: a mixture of old and new could leak test data.
        for folder in existing:
            (folder / INCOMPLETE_MARK).touch()
        for folder, name in itertools.product(existing, FILES):
            (folder / name).unlink(missing_ok=True)
    for folder in existing:
        (folder / INCOMPLETE_MARK).unlink()


def _tables(data: DataDir) -> dict[str, dict[str, str]]:
    clips = sorted(data.clips, key=lambda clip: clip.key)
    tables = {"wav.scp": dict(sorted(data.recordings.items()))}
    if any(clip.span or clip.key != clip.recording for clip in clips):
        tables["segments"] = {c.key: "{} {:.6f} {:.6f}".format(c.recording, *(c.span or (0, -1))) for c in clips}
    for field, name in CLIP_FILES.items():
        if all(getattr(clip, field) is not None for clip in clips):
            tables[name] = {clip.key: getattr(clip, field) for clip in clips}
    for location in data.recordings.values():
        if len(location.splitlines()) > 1 or any("\ud800" <= letter <= "\udfff" for letter in location):
            raise AclibError(f"{location!r}: a name with a line break, or not in UTF-8, cannot be listed; rename it")
    return tables


def check_span(onset: float, offset: float) -> None:
    if onset < 0:
        raise AclibError(f"the segment starts at {onset:g} s, before the recording does")
    if offset <= onset:
        raise AclibError(f"the segment ends at {offset:g} s, which is not after its start at {onset:g} s")


def span_within(onset: float, offset: float, duration: float) -> tuple[float, float]:
    if onset >= duration:
        raise AclibError(f"starts at {onset:.3f} s, after the recording ends at {duration:.3f} s")
    if offset > duration + OVERSHOOT_SECONDS:
        raise AclibError(f"ends at {offset:.3f} s, well after the recording ends at {duration:.3f} s")
    return onset, duration if offset == -1 else min(offset, duration)


def _read_segments(path: Path, data: DataDir) -> list[Clip]:
    clips = []
    for key, (number, rest) in keyed_lines(path, numbered_lines(read_text(path)), "recording").items():
        with concerning(f"{path}:{number}"):
            fields = clean(rest).split()
            if len(fields) != 3:
                raise AclibError("a line is KEY RECORDING START END")
            recording, onset, offset = fields[0], parse_seconds(fields[1]), parse_seconds(fields[2])
            if recording not in data.recordings:
                raise AclibError(f"wav.scp has no recording {recording}")
            check_span(onset, float("inf") if offset == -1 else offset)
        clips.append(Clip(key, recording, recording, span=(onset, offset), place=f"{path}:{number}"))
    if not clips:
        raise AclibError(f"{path}: it lists no segments")
    return clips
