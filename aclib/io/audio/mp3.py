"""The parts of an MP3 file. Files are often joined with cat, and FFmpeg trusts the first part's header for all."""

import mmap
import re
from dataclasses import dataclass
from typing import IO

from aclib.core.errors import AclibError
from aclib.io.audio.containers import id3_size

# Kilobits per second by bit-rate code, for (MPEG-1 or not, layer).
BIT_RATES = {
    (True, 1): (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
SAMPLE_RATES = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
TAG_STARTS = (b"TAG", b"APETAGEX", b"LYRICSBEGIN")
NEXT_CANDIDATE = re.compile(rb"\xff[\xe0-\xff]|ID3[\x02-\x04]\x00")
NOT_PADDING = re.compile(rb"[^\0]")


@dataclass
class _Part:
    start: int
    end: int
    rate: int
    frame_seconds: float
    declared_frames: int | None
    frames: int = 0


def parts(file: IO[bytes]) -> list[tuple[int, int]]:
    """The byte range of each run of frames; an error if one is cut short or garbage interrupts it."""
    found: list[_Part] = []
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        position = _next_run(data, 0)
        while position < len(data):
            frame = _frame_at(data, position)
            if frame is None:
                position = _skip_between_parts(data, position, found)
                continue
            size, rate, samples = frame
            if position + size > len(data):
                raise AclibError(f"truncated: the file ends inside a frame, after {_seconds(found):.3f} s")
            declared = _declared_frames(data[position : position + 64])
            if not found or declared is not None or (found[-1].end, found[-1].rate) != (position, rate):
                found.append(_Part(position, position, rate, samples / rate, declared))
            position += size
            found[-1].end, found[-1].frames = position, found[-1].frames + 1
    if not found:
        raise AclibError("not an audio or video file, or MP3 with a free bit rate")
    for part in found:
        if part.declared_frames and part.frames < part.declared_frames:
            promised, present = part.declared_frames * part.frame_seconds, part.frames * part.frame_seconds
            raise AclibError(f"truncated or damaged: the header says {promised:.3f} s, {present:.3f} s are present")
    return [(part.start, part.end) for part in found]


def _skip_between_parts(data: mmap.mmap, position: int, found: list[_Part]) -> int:
    start = data[position : position + 11]
    padding_ends = NOT_PADDING.search(data, position)
    following = _next_run(data, position)
    after_padding = data[padding_ends.start() : padding_ends.start() + 3] if padding_ends else b""
    if following < len(data) and not start.startswith((b"ID3", *TAG_STARTS)) and after_padding != b"ID3":
        raise AclibError(f"damaged at {_seconds(found):.3f} s: {following - position:,} bytes are not MP3 frames")
    return following


def _next_run(data: mmap.mmap, position: int) -> int:
    """Where two frames in a row next start, passing over ID3v2 tags, whose pictures can look like frames."""
    while candidate := NEXT_CANDIDATE.search(data, position):
        position = candidate.start()
        if candidate[0].startswith(b"ID3"):
            position += id3_size(data[position : position + 10])
            continue
        if frame := _frame_at(data, position):
            after = _frame_at(data, position + frame[0])
            if position + frame[0] == len(data) or (after and after[1] == frame[1]):
                return position
        position += 1
    return len(data)


def _frame_at(data: mmap.mmap, position: int) -> tuple[int, int, int] | None:
    """Bytes, sample rate and samples of the frame that starts here, if one does."""
    bits = int.from_bytes(data[position : position + 4])
    version, layer, rate_code, bit_code = bits >> 19 & 3, 4 - (bits >> 17 & 3), bits >> 10 & 3, bits >> 12 & 15
    if bits >> 21 != 0x7FF or version == 1 or layer == 4 or rate_code == 3 or bit_code in (0, 15):
        return None
    rate, bit_rate = SAMPLE_RATES[version][rate_code], 1000 * BIT_RATES[version == 3, layer][bit_code - 1]
    samples = 384 if layer == 1 else 576 if layer == 3 and version != 3 else 1152
    slot = 4 if layer == 1 else 1
    return (samples // 8 // slot * bit_rate // rate + (bits >> 9 & 1)) * slot, rate, samples


def _declared_frames(frame: bytes) -> int | None:
    """The count in a Xing or Info frame: 0 if it gives none, None for an ordinary frame."""
    for offset in (13, 21, 36):  # after the side information, whose size depends on version and channels
        if frame[offset : offset + 4] in (b"Xing", b"Info") and len(frame) >= offset + 12:
            return int.from_bytes(frame[offset + 8 : offset + 12]) if frame[offset + 7] & 1 else 0
    return None


def _seconds(found: list[_Part]) -> float:
    return sum(part.frames * part.frame_seconds for part in found)
