"""Writing data directories, without losing anything that a person put there."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from aclib.core.errors import AclibError
from aclib.corpus.datadir.contents import RECORDING_END, DataDir, Span
from aclib.corpus.datadir.reading import INCOMPLETE_MARK
from aclib.io.atomic import atomic_files

FILES = ("wav.scp", "segments", "utt2label", "utt2source", "utt2fold", "stretches", "unexamined")
SUMS = ".aclib-sums"  # what aclib last wrote, in the form of sha256sum


def write_data_dirs(contents: Mapping[Path, DataDir | None], inputs: Iterable[Path] = ()) -> None:
    """Replace or, for None, remove the files of these data directories. Other files in them are left alone.

    Nothing is changed if one of them is among the data directories `inputs`, or holds a person's work.
    """
    files_of = {folder: _files(data) if data else {} for folder, data in contents.items()}
    existing = [folder for folder in contents if folder.exists()]
    for folder, source in itertools.product(existing, inputs):
        if folder.samefile(source):
            raise AclibError(f"{folder}: the output would replace the input; choose another folder")
    for folder in existing:
        _check_replaceable(folder, files_of[folder])

    with ExitStack() as stack:
        for folder, files in files_of.items():
            if files:
                scratch = stack.enter_context(atomic_files(folder))
                (scratch / SUMS).write_bytes(b"".join(_sum_line(name, content) for name, content in files.items()))
                for name, content in files.items():
                    (scratch / name).write_bytes(content)
        # Several renames are not one, so the old files go first: a mixture of old and new could leak test data.
        for folder in existing:
            (folder / INCOMPLETE_MARK).touch()
        for folder, name in itertools.product(existing, (*FILES, SUMS)):
            (folder / name).unlink(missing_ok=True)
    for folder in existing:
        (folder / INCOMPLETE_MARK).unlink()


def _check_replaceable(folder: Path, new_files: Mapping[str, bytes]) -> None:
    """A file may go if it is as aclib wrote it, or if the same content takes its place."""
    if (folder / INCOMPLETE_MARK).exists():
        return  # the interrupted stage had checked
    sums = (folder / SUMS).read_bytes().splitlines(keepends=True) if (folder / SUMS).is_file() else []
    for name in FILES:
        if not (folder / name).is_file():
            continue
        content = (folder / name).read_bytes()
        if content != new_files.get(name) and _sum_line(name, content) not in sums:
            cause = "it has changed since aclib wrote this folder" if sums else "nothing shows that aclib wrote it"
            raise AclibError(f"{folder / name}: not replaced, for {cause}; remove it, or choose another folder")


def _sum_line(name: str, content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()


def _files(data: DataDir) -> dict[str, bytes]:
    """The content of each file that the data needs."""
    for name in (*data.recordings.values(), *data.classes):
        if len(name.splitlines()) > 1 or re.search("[\0\ud800-\udfff]", name):
            raise AclibError(f"{name!r}: a name with a line break, or not in UTF-8, cannot be listed; rename it")

    clips = sorted(data.clips, key=lambda clip: clip.key)
    lines = {"wav.scp": [f"{name} {location}" for name, location in sorted(data.recordings.items())]}
    if any(clip.span for clip in clips) or {clip.key for clip in clips} != set(data.recordings):
        lines["segments"] = [f"{clip.key} {clip.recording} {_times(clip.span)}" for clip in clips]
    lines["utt2label"] = [f"{clip.key} {label}" for clip in clips for label in clip.labels]
    lines["utt2source"] = [f"{clip.key} {clip.source}" for clip in clips]
    lines["utt2fold"] = [f"{clip.key} {clip.fold}" for clip in clips if clip.fold is not None]
    lines["stretches"] = [
        f"{stretch.recording} {_times(stretch.span)} {stretch.source} {stretch.fold or ''}".rstrip()
        for stretch in sorted(data.examined, key=lambda stretch: (stretch.recording, stretch.span))
    ]
    lines["unexamined"] = [
        f"{recording} {_times((event.onset, event.offset))} {event.label}"
        for recording, events in sorted(data.unexamined.items())
        for event in sorted(events)
    ]
    return {name: "".join(f"{line}\n" for line in own).encode() for name, own in lines.items() if own}


def _times(span: Span | None) -> str:
    onset, offset = span or (0, RECORDING_END)
    return f"{onset:.6f} {RECORDING_END if offset == math.inf else offset:.6f}"
