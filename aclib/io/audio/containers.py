"""Checks of a file's structure, because decoders return cut and joined files short without a word."""

import math
import os
import re
import struct
from dataclasses import dataclass
from typing import IO

from aclib.core.errors import AclibError
from aclib.io.audio.window import Window

# What writers that cannot seek leave as the data size: ffmpeg and arecord; sox rounds its own down to whole frames.
UNKNOWN_SIZES = (0xFFFFFFFF, 0x7FFFFFFF, 0x80000000, 0x7FFF0000)
SOX_UNKNOWN_SIZE = 0x7FFFF000
LEAST_PLACEHOLDER_SIZE = 0x7F000000
WAV_MAGIC = (b"RIFF", b"RF64", b"BW64")
SPHERE_HEADER_BYTES = 1024
FLAC_HEADER = re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")
SCAN_BYTES = 1 << 22
MOST_CHUNKS = 10_000
OGG_PAGE = struct.Struct("<4sBBqIIIB")
OGG_FIRST_PAGE, OGG_LAST_PAGE = 2, 4


@dataclass(frozen=True)
class Container:
    suits_sndfile: bool = False
    length_unknown: bool = False  # a WAV file whose samples run on to its end, whatever the header says
    starts: tuple[int, ...] = (0,)  # of each of the files that were joined to make this one


def inspect_container(file: IO[bytes]) -> Container:
    size = file.seek(0, os.SEEK_END)
    if size == 0:
        raise AclibError("the file is empty")
    tag = _read_at(file, 0, 10)
    skipped = id3_size(tag) if tag.startswith(b"ID3") else 0
    container = _inspect(Window(file, skipped, size), max(0, size - skipped))
    if skipped and container != Container():
        container = Container(False, container.length_unknown, tuple(skipped + start for start in container.starts))
    file.seek(0)
    return container


def id3_size(header: bytes) -> int:
    """Of the ID3v2 tag that starts with these ten bytes, in which each byte of the size holds seven bits."""
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:10])))


def is_placeholder_size(declared: int, frame_bytes: int) -> bool:
    return declared in UNKNOWN_SIZES or 0 <= SOX_UNKNOWN_SIZE - declared < max(frame_bytes, 1)


def _inspect(file: Window, size: int) -> Container:
    start = _read_at(file, 0, 12)
    if start[:4] in WAV_MAGIC and start[8:] == b"WAVE":
        return _inspect_wav(file, size)
    if start[:4] == b"OggS":
        return _inspect_ogg(file, size)
    if start[:4] == b"FORM" and start[8:11] == b"AIF":
        _check_size(int.from_bytes(start[4:8]) + 8, size)
        return Container(suits_sndfile=True)
    if start.startswith(b"NIST_1A"):
        header = _read_at(file, 0, SPHERE_HEADER_BYTES)
        factors = re.findall(rb"(?:sample_count|sample_n_bytes|channel_count) -\w+ (\d{1,12})", header)
        if b"embedded" not in header:  # compressed
            _check_size(SPHERE_HEADER_BYTES + math.prod(map(int, factors)), size)
        return Container()
    if start[:4] == b"fLaC":
        return _inspect_flac(file, size)
    return Container()


def _inspect_flac(file: Window, size: int) -> Container:
    """Decoders stop at the length in the first header, so look for later ones."""
    starts = [
        position + match.start()
        for position in range(0, size, SCAN_BYTES)
        for match in FLAC_HEADER.finditer(_read_at(file, position, SCAN_BYTES + 7))
    ]
    return Container(suits_sndfile=len(starts) == 1, starts=tuple(starts) or (0,))


def _check_size(declared: int, size: int) -> None:
    if size + 1 < declared < LEAST_PLACEHOLDER_SIZE:
        raise AclibError(f"truncated: the header says {declared:,} bytes, {size:,} are present")


def _inspect_wav(file: Window, size: int) -> Container:
    position, bytes_per_second, frame_bytes, long_size = 12, 0, 1, None
    for _ in range(MOST_CHUNKS):
        chunk = _read_at(file, position, 24).ljust(24, b"\0")
        name, declared = struct.unpack_from("<4sI", chunk)
        position += 8
        if position > size:
            raise AclibError("truncated: the file ends before its samples start")
        if name == b"ds64":
            long_size = struct.unpack_from("<Q", chunk, 16)[0]
        elif name == b"fmt ":
            bytes_per_second, frame_bytes = struct.unpack_from("<IH", chunk, 16)
        elif name == b"data":
            break
        position += declared + declared % 2
    else:
        raise AclibError(f"damaged: no samples within the first {MOST_CHUNKS:,} chunks")
    declared, present = long_size or declared, size - position
    if declared > present:
        if is_placeholder_size(declared, frame_bytes):
            return Container(length_unknown=True)
        promised, found = (amount / max(bytes_per_second, 1) for amount in (declared, present))
        raise AclibError(f"truncated: the header says {promised:.3f} s, {found:.3f} s are present")
    end = position + declared
    if size - end < 8 or any(_starts_metadata(file, after, size) for after in (end, end + declared % 2)):
        return Container(suits_sndfile=True)
    if _read_at(file, end + declared % 2, 4) == b"RIFF":
        raise AclibError("several WAV files are joined end to end; join their samples instead, as sox does")
    if declared and size - end <= 4096 and not _read_at(file, end, size - end).strip(b"\0"):
        return Container(suits_sndfile=True)  # padded to a whole disk block
    return Container(length_unknown=True)  # the recorder stopped before it updated the header


def _starts_metadata(file: Window, position: int, size: int) -> bool:
    name, declared = struct.unpack("<4sI", _read_at(file, position, 8).ljust(8, b"\0"))
    is_chunk = name != b"RIFF" and all(32 <= byte < 127 for byte in name) and position + 8 + declared <= size + 1
    return is_chunk or name[:3] in (b"ID3", b"TAG") or name in (b"LIST", b"id3 ", b"APET")


def _inspect_ogg(file: Window, size: int) -> Container:
    position, streams, starts = 0, 0, []
    next_pages: dict[int, int] = {}
    while position < size:
        head = _read_at(file, position, OGG_PAGE.size + 255)
        if not head.startswith(b"OggS") or len(head) < OGG_PAGE.size:
            if not next_pages:
                break  # a tag after the last page
            raise AclibError(f"damaged or truncated: no Ogg page at byte {position:,}")
        _, _, flags, _, serial, page, _, segments = OGG_PAGE.unpack_from(head)
        if flags & OGG_FIRST_PAGE:
            starts += [] if next_pages else [position]
            streams += 1
        elif next_pages.get(serial, page) != page:
            raise AclibError(f"damaged: an Ogg page is missing before byte {position:,}")
        next_pages[serial] = page + 1
        if flags & OGG_LAST_PAGE:
            del next_pages[serial]
        position += OGG_PAGE.size + segments + sum(head[OGG_PAGE.size : OGG_PAGE.size + segments])
    if next_pages or position > size:
        raise AclibError("truncated: the Ogg stream's last page is missing")
    return Container(suits_sndfile=streams == 1, starts=tuple(starts) or (0,))


def _read_at(file: IO[bytes] | Window, position: int, size: int) -> bytes:
    file.seek(position)
    return file.read(size)
