"""Checks of a file's structure, because decoders return cut and joined files short without a word."""

import math
import re
import struct
from dataclasses import dataclass, replace
from typing import IO

from aclib.core.errors import AclibError
from aclib.io.audio import audiomoth, flac, wav
from aclib.io.audio.window import Window

LEAST_PLACEHOLDER_SIZE = 0x7F000000  # what writers that cannot seek leave as a size is at least this
SPHERE_HEADER_BYTES = 1024
OGG_PAGE = struct.Struct("<4sBBqIIIB")
OGG_FIRST_PAGE, OGG_LAST_PAGE = 2, 4


@dataclass(frozen=True)
class Container:
    suits_sndfile: bool = False
    length_unknown: bool = False  # a WAV file whose samples run on to `end`, whatever the header says
    starts: tuple[int, ...] = (0,)  # of each of the files that were joined to make this one
    end: int | None = None  # of the audio, if that is not the file's end
    from_audiomoth: bool = False


def inspect_container(file: IO[bytes]) -> Container:
    """Return how the file is to be decoded, or raise if its structure shows that it is cut or damaged."""
    file_start = Window(file).read_at(0, audiomoth.TAG_BYTES)
    if not file_start:
        raise AclibError("the file is empty")
    skipped = id3_size(file_start) if file_start.startswith(b"ID3") else 0
    container = _inspect(Window(file, skipped))
    if skipped and container != Container():
        starts = tuple(skipped + start for start in container.starts)
        end = None if container.end is None else skipped + container.end
        container = replace(container, suits_sndfile=False, starts=starts, end=end)
    file.seek(0)
    return replace(container, from_audiomoth=True) if audiomoth.is_named_in(file_start) else container


def id3_size(header: bytes) -> int:
    """Return the size of the ID3v2 tag that starts with these ten bytes. Each byte of its size holds seven bits."""
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:10])))


def _inspect(file: Window) -> Container:
    start = file.read_at(0, 12)
    if wav.is_wav(start):
        return _inspect_wav(file)
    if start.startswith(b"OggS"):
        return _inspect_ogg(file)
    if start.startswith(b"fLaC"):
        return _inspect_flac(file)
    if start.startswith(b"FORM") and start[8:11] == b"AIF":
        _check_size(int.from_bytes(start[4:8]) + 8, file.size)
        return Container(suits_sndfile=True)
    if start.startswith(b"NIST_1A"):
        header = file.read_at(0, SPHERE_HEADER_BYTES)
        factors = re.findall(rb"(?:sample_count|sample_n_bytes|channel_count) -\w+ (\d{1,12})", header)
        if b"embedded" not in header:  # which would mean compressed
            _check_size(SPHERE_HEADER_BYTES + math.prod(map(int, factors)), file.size)
    return Container()


def _check_size(declared: int, size: int) -> None:
    if size + 1 < declared < LEAST_PLACEHOLDER_SIZE:
        raise AclibError(f"truncated: the header says {declared:,} bytes, {size:,} are present")


def _inspect_wav(file: Window) -> Container:
    header = wav.read_header(file)
    end = wav.end_of_samples(header, file.read_at, file.size)
    if end == header.size + header.declared_bytes:
        return Container(suits_sndfile=True)
    return Container(length_unknown=True, end=end)


def _inspect_flac(file: Window) -> Container:
    """libsndfile stops at the length in the first header, so it gets only files where that is all there is."""
    starts = tuple(flac.file_starts(file))
    return Container(suits_sndfile=starts == (0,) and flac.length_is_right(file), starts=starts or (0,))


def _inspect_ogg(file: Window) -> Container:
    position, streams, starts = 0, 0, []
    next_pages: dict[int, int] = {}  # of the streams that have not ended, by serial number
    while position < file.size:
        head = file.read_at(position, OGG_PAGE.size + 255)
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
    if next_pages or position > file.size:
        raise AclibError("truncated: the Ogg stream's last page is missing")
    return Container(suits_sndfile=streams == 1, starts=tuple(starts) or (0,))
