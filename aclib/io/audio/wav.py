"""The chunks of a WAV file, and where its samples really end. Files and live streams are judged by the same rules."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from aclib.core.errors import AclibError
from aclib.io.audio.window import Window

MAGIC = (b"RIFF", b"RF64", b"BW64")
PREAMBLE_BYTES = 12  # the magic, the file's size and "WAVE"
CHUNK_HEADER = struct.Struct("<4sI")
MOST_CHUNKS = 10_000
DISK_BLOCK_BYTES = 4096
MOST_METADATA_BYTES = 1 << 24  # loud samples can spell a chunk's name, but then give it a far greater size
# What writers that cannot seek leave as the data size: ffmpeg and arecord; sox rounds its own down to whole frames.
UNKNOWN_SIZES = (0xFFFFFFFF, 0x7FFFFFFF, 0x80000000, 0x7FFF0000)
SOX_UNKNOWN_SIZE = 0x7FFFF000

ReadAt = Callable[[int, int], bytes]  # from a position and a size to those bytes of the file


class Chunk(NamedTuple):
    name: bytes
    start: int  # of its content
    size: int


@dataclass(frozen=True)
class WavHeader:
    size: int  # all the bytes before the first sample
    declared_bytes: int  # of samples
    bytes_per_second: int
    frame_bytes: int

    @property
    def has_placeholder_size(self) -> bool:
        below_sox = SOX_UNKNOWN_SIZE - self.declared_bytes
        return self.declared_bytes in UNKNOWN_SIZES or 0 <= below_sox < max(self.frame_bytes, 1)


def is_wav(preamble: bytes) -> bool:
    return preamble[:4] in MAGIC and preamble[8:PREAMBLE_BYTES] == b"WAVE"


def chunks(file: Window) -> Iterator[Chunk]:
    """Yield the file's chunks in order, up to `MOST_CHUNKS` of them."""
    position = PREAMBLE_BYTES
    long_data_size = 0  # RF64 gives it in a chunk of its own, since 32 bits may be too few
    for _ in range(MOST_CHUNKS):
        start = position + CHUNK_HEADER.size
        if start > file.size:
            return
        name, size = CHUNK_HEADER.unpack(file.read_at(position, CHUNK_HEADER.size))
        if name == b"ds64":
            long_data_size = int.from_bytes(file.read_at(start + 8, 8), "little")
        elif name == b"data":
            size = long_data_size or size
        yield Chunk(name, start, size)
        position = start + size + size % 2


def read_header(file: Window) -> WavHeader:
    bytes_per_second, frame_bytes = 0, 1
    for count, chunk in enumerate(chunks(file), 1):
        if chunk.name == b"fmt ":
            bytes_per_second, frame_bytes = struct.unpack("<IH", file.read_at(chunk.start + 8, 6).ljust(6, b"\0"))
        elif chunk.name == b"data":
            return WavHeader(chunk.start, chunk.size, bytes_per_second, frame_bytes)
        if count == MOST_CHUNKS:
            raise AclibError(f"damaged: no samples within the first {MOST_CHUNKS:,} chunks")
    raise AclibError("truncated: the file ends before its samples start")


def end_of_samples(header: WavHeader, read_at: ReadAt, file_size: int) -> int | None:
    """Return the position after the last sample, or None if the header never learned it and they run to the end.

    Nothing is read before the position `header.declared_bytes`, so a live stream need not keep what lies there.
    """
    declared_end = header.size + header.declared_bytes
    if declared_end <= file_size:
        if file_size - declared_end < CHUNK_HEADER.size or _metadata_follows(header, declared_end, read_at, file_size):
            return declared_end
        if read_at(declared_end + header.declared_bytes % 2, 4) in MAGIC:
            raise AclibError("several WAV files are joined end to end; join their samples instead, as sox does")
        is_padded = file_size - declared_end <= DISK_BLOCK_BYTES and not any(read_at(declared_end, DISK_BLOCK_BYTES))
        if header.declared_bytes and is_padded:
            return declared_end
    # Some recorders count the header among the samples: all of it, or all after the RIFF chunk's name and size.
    for end in (header.declared_bytes, header.declared_bytes + CHUNK_HEADER.size):
        room = min(file_size, end + MOST_METADATA_BYTES)
        if end > header.size and (end == file_size or _metadata_follows(header, end, read_at, room)):
            return end
    if declared_end <= file_size or header.has_placeholder_size:
        return None
    promised = header.declared_bytes / max(header.bytes_per_second, 1)
    present = (file_size - header.size) / max(header.bytes_per_second, 1)
    raise AclibError(f"truncated: the header says {promised:.3f} s, {present:.3f} s are present")


def _metadata_follows(header: WavHeader, end: int, read_at: ReadAt, file_size: int) -> bool:
    """Whether a chunk or tag starts at `end`, or after the byte that pads an odd size."""
    for position in {end, end + (end - header.size) % 2}:
        name, size = CHUNK_HEADER.unpack(read_at(position, CHUNK_HEADER.size).ljust(CHUNK_HEADER.size, b"\0"))
        is_printable = all(32 <= byte < 127 for byte in name)
        if is_printable and name not in MAGIC and position + CHUNK_HEADER.size + size <= file_size + 1:
            return True
        if name[:3] in (b"ID3", b"TAG") or name in (b"LIST", b"id3 ", b"APET"):
            return True
    return False
