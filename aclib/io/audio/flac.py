"""The true length of a FLAC file (RFC 9639). Some recorders state a wrong one, which libsndfile believes."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.io.audio.blocks import Block
from aclib.io.audio.window import Window

FILE_START = re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")  # the magic, and the header of the STREAMINFO block
FILE_START_BYTES = 8
STREAM_INFO_BYTES = 34
FRAME_SYNC = re.compile(rb"\xff[\xf8\xf9]")
LONGEST_FRAME_HEADER = 16
FORWARD_SCAN_BYTES = 1 << 22
BACKWARD_SCAN_BYTES = 1 << 15
# A frame header's codes. Zero means "as in STREAMINFO"; the codes that are missing here spell their value out.
BLOCK_SIZES = {1: 192} | {code: 144 << code for code in range(2, 6)} | {code: 1 << code for code in range(8, 16)}
RATES = dict(enumerate((88200, 176400, 192000, 8000, 16000, 22050, 24000, 32000, 44100, 48000, 96000), 1))
BIT_DEPTHS = {1: 8, 2: 12, 4: 16, 5: 20, 6: 24, 7: 32}
BLOCK_SIZE_BYTES = {6: 1, 7: 2}
RATE_BYTES = {12: 1, 13: 2, 14: 2}


@dataclass(frozen=True)
class StreamInfo:
    block_size: int | None  # the samples in every frame but the last, or None if that varies
    rate: int
    bit_depth: int
    samples: int  # of one channel; zero if the encoder did not know
    md5: bytes | None  # of all the samples

    @classmethod
    def parse(cls, block: bytes) -> "StreamInfo":
        least_block, most_block = int.from_bytes(block[0:2]), int.from_bytes(block[2:4])
        fields = int.from_bytes(block[10:18])  # 20 bits of rate, 3 of channels, 5 of depth and 36 of samples
        md5 = block[18:STREAM_INFO_BYTES]
        return cls(
            block_size=most_block if least_block == most_block else None,
            rate=fields >> 44,
            bit_depth=(fields >> 36 & 31) + 1,
            samples=fields % 2**36,
            md5=md5 if any(md5) else None,
        )


def file_starts(file: Window) -> list[int]:
    """Return where each of the files starts that were joined to make this one."""
    return [
        position + match.start()
        for position in range(0, file.size, FORWARD_SCAN_BYTES)
        for match in FILE_START.finditer(file.read_at(position, FORWARD_SCAN_BYTES + FILE_START_BYTES - 1))
    ]


def length_is_right(file: Window) -> bool:
    """Whether the last frame ends at the sample that the header states. Only the file's two ends are read."""
    info = StreamInfo.parse(file.read_at(FILE_START_BYTES, STREAM_INFO_BYTES))
    return _samples_through_last_frame(file, info) == info.samples


def checked_length(frames: Iterable[Block], file: Window, info: StreamInfo, name: object) -> Iterator[Block]:
    """Pass on every decoded frame. Fewer samples than the header states are an error, unless they prove whole."""
    md5 = hashlib.md5(usedforsecurity=False)
    count = 0
    for frame in frames:
        count += len(frame.samples)
        if info.md5 and info.samples:
            md5.update(_as_hashed(frame.samples, info.bit_depth))
        yield frame
    if info.samples in (0, count):
        return
    rate = max(info.rate, 1)
    lengths = f"the header says {info.samples / rate:.3f} s, {count / rate:.3f} s are present"
    if info.md5:
        is_whole = md5.digest() == info.md5
    else:
        # Only an encoder that finishes writes a short frame, and that frame's number shows that none was lost.
        ends_with_short_frame = info.block_size is not None and count % max(info.block_size, 1) > 0
        is_whole = ends_with_short_frame and count == _samples_through_last_frame(file, info)
    if count < info.samples and not is_whole:
        doubled = ", unless the recorder stated twice the samples that it wrote" if 2 * count == info.samples else ""
        raise AclibError(f"truncated: {lengths}{doubled}")
    log.warning("%s: %s; the header is wrong, so all the samples are used", name, lengths)


def _samples_through_last_frame(file: Window, info: StreamInfo) -> int | None:
    for end in range(file.size, 0, -BACKWARD_SCAN_BYTES):
        start = max(0, end - BACKWARD_SCAN_BYTES)
        data = file.read_at(start, end - start + LONGEST_FRAME_HEADER)
        for sync in reversed(list(FRAME_SYNC.finditer(data))):
            if samples := _samples_through_frame(data[sync.start() : sync.start() + LONGEST_FRAME_HEADER], info):
                return samples
    return None


def _samples_through_frame(header: bytes, info: StreamInfo) -> int | None:
    """Return the number of samples up to this frame's end, or None if the bytes only look like a frame's start."""
    header = header.ljust(LONGEST_FRAME_HEADER, b"\0")
    size_code, rate_code = divmod(header[2], 16)
    depth_code = header[3] >> 1 & 7
    if size_code == 0 or header[3] & 1:
        return None
    if RATES.get(rate_code, info.rate) != info.rate or BIT_DEPTHS.get(depth_code, info.bit_depth) != info.bit_depth:
        return None

    # The frame's number is coded as in UTF-8: the first byte's leading ones count the bytes.
    leading_ones = 8 - (header[4] ^ 0xFF).bit_length()
    number_end = 4 + max(leading_ones, 1)
    number = header[4] & (0x7F >> leading_ones)
    for byte in header[5:number_end]:
        number = number << 6 | byte & 0x3F

    size_end = number_end + BLOCK_SIZE_BYTES.get(size_code, 0)
    checksum_end = size_end + RATE_BYTES.get(rate_code, 0) + 1
    if leading_ones in (1, 8) or _crc8(header[:checksum_end]) != 0:
        return None
    block_size = BLOCK_SIZES.get(size_code) or int.from_bytes(header[number_end:size_end]) + 1
    if header[1] & 1 or info.block_size is None:  # frames vary in size, so the number counts samples
        return number + block_size
    return number * info.block_size + block_size


def _crc8(data: bytes) -> int:
    """The remainder by x^8 + x^2 + x + 1, which is zero for bytes that end with their own checksum."""
    remainder = 0
    for byte in data:
        remainder ^= byte
        for _ in range(8):
            remainder = (remainder << 1) ^ (0x107 if remainder & 0x80 else 0)
    return remainder


def _as_hashed(samples: Matrix, bit_depth: int) -> bytes:
    """Return the samples as the checksum takes them: interleaved little-endian integers of whole bytes."""
    integers = np.ascontiguousarray(samples.astype(np.float64) * 2.0 ** (bit_depth - 1), "<i8")
    return integers.view(np.uint8).reshape(-1, 8)[:, : (bit_depth + 7) // 8].tobytes()
