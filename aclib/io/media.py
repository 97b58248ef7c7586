"""Which files are audio or video, and what to call them."""

import hashlib
import os
import re
import unicodedata
from pathlib import Path

from aclib.core.errors import AclibError

AUDIO_SUFFIXES = (
    ".3ga .aac .ac3 .aif .aifc .aiff .amr .ape .au .awb .bwf .caf .flac .m4a .m4b .mka .mp2 .mp3 .oga .ogg .opus "
    ".rf64 .sph .w64 .wav .wave .wma .wv"
)
VIDEO_SUFFIXES = ".3gp .asf .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv"
MEDIA_SUFFIXES = frozenset(f"{AUDIO_SUFFIXES} {VIDEO_SUFFIXES}".split())


def is_media_name(path: str | Path) -> bool:
    return Path(path).suffix.lower() in MEDIA_SUFFIXES


def visible_files(folder: Path, _above: frozenset[Path] = frozenset()) -> list[Path]:
    """Files at any depth, in order, following links and leaving out what systems hide there."""
    if not folder.is_dir():
        raise AclibError(f"{folder}: no such folder")
    real = folder.resolve()
    if real in _above:
        return []
    files: list[Path] = []
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith(".") and entry.name not in ("__MACOSX", "Thumbs.db", "desktop.ini"):
            files += visible_files(entry, _above | {real}) if entry.is_dir() else [entry]
    return files


def key_for(name: str) -> str:
    """A file's name as a key, which tables and label files can hold."""
    return re.sub(r"[\s,;/\\\ud800-\udfff]+", "_", unicodedata.normalize("NFC", name))


def source_for(path: str | Path) -> str:
    """Name a recording by its bytes: copies are one source, and equal names in two corpora are not."""
    with open(path, "rb") as file:
        return "file-" + hashlib.file_digest(file, "sha256").hexdigest()[:16]


def size_and_time(path: str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns
