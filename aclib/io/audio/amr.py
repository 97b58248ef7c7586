"""AMR, the codec of phones' voice memos (RFC 4867). FFmpeg's decoders refuse the frames that stand for a pause."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av

from aclib.core.errors import AclibError

FRAME_SECONDS = 0.02


@dataclass(frozen=True)
class Variant:
    rate: int
    speech_bytes: tuple[int, ...]  # by frame type, with the byte that gives the type
    pause_bytes: dict[int, int]  # the same for comfort noise, lost speech and no data


VARIANTS = {
    "amrnb": Variant(8000, (13, 14, 16, 18, 20, 21, 27, 32), {8: 6, 15: 1}),
    "amrwb": Variant(16000, (18, 24, 33, 37, 41, 47, 51, 59, 61), {9: 6, 14: 1, 15: 1}),
}


def decode_packet(packet: Any, variant: Variant) -> Iterator[Any]:
    """Yield an `av.AudioFrame` for each 20 ms of a mono packet, with silence in the pauses."""
    data = bytes(packet)
    position = 0
    while position < len(data):
        frame_type = data[position] >> 3 & 15
        is_speech = frame_type < len(variant.speech_bytes)
        size = variant.speech_bytes[frame_type] if is_speech else variant.pause_bytes.get(frame_type)
        if size is None or position + size > len(data):
            raise AclibError("an AMR frame is incomplete, or of no known type")
        if is_speech:
            frames = packet.stream.codec_context.decode(av.Packet(data[position : position + size]))
        else:
            frames = [_silent_frame(variant.rate)]
        for frame in frames:
            if position == 0 and packet.time_base:
                frame.pts, frame.time_base = packet.pts, packet.time_base
            yield frame
        position += size


def _silent_frame(rate: int) -> Any:
    frame = av.AudioFrame("flt", "mono", round(FRAME_SECONDS * rate))
    frame.planes[0].update(bytes(frame.planes[0].buffer_size))
    frame.sample_rate = rate
    return frame
