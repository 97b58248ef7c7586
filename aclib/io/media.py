"""Which files are audio or video, and what to call them."""

import hashlib
import re
import unicodedata
from pathlib import Path

from aclib.errors import AclibError

MEDIA_SUFFIXES = frozenset(
    ".3gp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .bwf .caf .flac .flv .m2ts .m4a .m4b .m4v .mka .mkv "
    ".mov .mp2 .mp3 .mp4 .mpeg .mpg .mts .oga .ogg .ogv .opus .rf64 .sph .ts .w64 .wav .wave .webm .wma .wmv .wv".split()
)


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
