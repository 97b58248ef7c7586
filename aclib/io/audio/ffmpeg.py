"""MP3, video and every other format through FFmpeg's libraries."""

import itertools
import os
from collections.abc import Iterable, Iterator
from typing import IO, Any

import av
import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.io.audio import mp3
from aclib.io.audio.blocks import Block, as_floats
from aclib.io.audio.containers import Container
from aclib.io.audio.window import Window

GAP_SECONDS = 0.02  # timestamps jitter by less; codec frames are longer
MISSING_SECONDS = 0.2  # codec delay and padding explain less
FORMATS_WITH_TRACK_LENGTH = ("mov", "flac", "asf", "wv", "ape", "caf", "w64", "au")
FORMATS_WITH_TOTAL_LENGTH = ("matroska", "flv", "avi")
FORMATS_WITHOUT_TIMESTAMPS = ("mp3", "aac", "wav", "flac", "ac3", "amr")


def decode(file: IO[bytes], container: Container, block_seconds: int) -> Iterator[Block]:
    return _regroup(_frames(file, container), block_seconds)


def _frames(file: IO[bytes], container: Container) -> Iterator[Block]:
    for start, end in itertools.pairwise([*container.starts, file.seek(0, os.SEEK_END)]):
        with _open(file, start, end, container) as media:
            if media.format.name != "mp3":
                yield from _timeline(media, container)
                continue
        for part in mp3.parts(file):
            with _open(file, *part, container, "mp3") as media:
                yield from _timeline(media, container)


def _open(file: IO[bytes], start: int, end: int, container: Container, form: str | None = None) -> Any:
    # With no protocol allowed, a playlist or reference in the file can open nothing else.
    options = {"protocol_whitelist": "none"} | ({"ignore_length": "1"} if container.length_unknown else {})
    try:
        return av.open(Window(file, start, end), "r", form, container_options=options)
    except av.FFmpegError:
        file.seek(4)
        if file.read(4) == b"ftyp":
            raise AclibError("truncated or damaged: the MP4 file has no readable index (moov box)") from None
        raise AclibError("not an audio or video file, or its header is damaged") from None


def _timeline(media: Any, container: Container) -> Iterator[Block]:
    """Decoded frames, with silence where the sound starts late, pauses, or ends before the picture."""
    track = media.streams.best("audio") or next(iter(media.streams.audio), None)
    if track is None:
        raise AclibError("no audio stream")
    if track.codec_context is None:
        raise AclibError("its audio codec is unknown")
    track.codec_context.options = {"err_detect": "crccheck+explode"} if track.name == "flac" else {}
    form = media.format.name.split(",")[0]
    timed = form not in FORMATS_WITHOUT_TIMESTAMPS
    pictures = [s for s in media.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    origin = _start_of([track, *pictures]) if pictures else None
    seconds, rate, packets_end, picture_end = 0.0, 0, 0.0, 0.0
    try:
        for packet in media.demux():
            if packet.pts is not None and packet.time_base:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                packets_end = max(packets_end, end)
                picture_end = max(picture_end, end) if packet.stream in pictures else picture_end
            if packet.stream is not track:
                continue
            if packet.is_corrupt and not container.length_unknown:
                raise AclibError(f"truncated or damaged at {seconds:.3f} s")
            for frame in packet.decode():
                rate = frame.sample_rate
                if timed and frame.time is not None:
                    origin = frame.time if origin is None else origin
                    if (gap := frame.time - origin - seconds) > (GAP_SECONDS if seconds else 0):
                        yield from _silence(gap, rate, frame.layout.nb_channels)
                        seconds += round(gap * rate) / rate
                samples = _samples(frame)
                seconds += len(samples) / rate
                yield Block(samples, rate)
    except av.FFmpegError as error:
        raise AclibError(f"truncated or damaged at {seconds:.3f} s: {error.strerror}") from None
    _check_complete(media, track, form, packets_end, seconds)
    if rate and pictures and (gap := picture_end - (origin or 0) - seconds) > GAP_SECONDS:
        yield from _silence(gap, rate, 1)


def _start_of(streams: list[Any]) -> float:
    """When the first picture shows; sound that starts earlier moves the origin, as in a player."""
    sound, *pictures = (float((stream.start_time or 0) * stream.time_base) for stream in streams)
    return min(max(sound, 0.0), *pictures)


def _check_complete(media: Any, track: Any, form: str, packets_end: float, seconds: float) -> None:
    if form in FORMATS_WITH_TRACK_LENGTH and track.duration:
        promised, found = float(track.duration * track.time_base), seconds
    elif form in FORMATS_WITH_TOTAL_LENGTH and media.duration:
        promised, found = media.duration / av.time_base, packets_end
    else:
        return
    if found < promised - MISSING_SECONDS:
        raise AclibError(f"truncated: the header says {promised:.3f} s, {found:.3f} s are present")


def _silence(seconds: float, rate: int, channels: int) -> Iterator[Block]:
    limits.check("a gap in the sound, in seconds,", round(seconds), limits.GAP_SECONDS)
    for remaining in range(round(seconds * rate), 0, -rate):
        yield Block(np.zeros((min(remaining, rate), channels), np.float32), rate)


def _samples(frame: Any) -> Matrix:
    """Samples x channels within 1. FFmpeg's own conversion would also change the level of a downmix."""
    dtype = np.dtype(av.audio.frame.format_dtypes[frame.format.name])
    if frame.format.is_planar:
        values = np.array([np.frombuffer(plane, dtype, frame.samples) for plane in frame.planes]).T
    else:
        channels = frame.layout.nb_channels
        values = np.frombuffer(frame.planes[0], dtype, frame.samples * channels).reshape(-1, channels)
    return as_floats(values)


def _regroup(frames: Iterable[Block], block_seconds: int) -> Iterator[Block]:
    """Blocks of one length, so that later decisions do not depend on the codec's frames."""
    waiting: list[Matrix] = []
    count, rate = 0, 0
    for frame in frames:
        if count and (frame.rate, frame.samples.shape[1]) != (rate, waiting[0].shape[1]):
            yield Block(np.concatenate(waiting), rate)
            count = 0
        waiting = [*waiting, frame.samples] if count else [frame.samples]
        count, rate = count + len(frame.samples), frame.rate
        while count >= (size := block_seconds * rate):
            joined = np.concatenate(waiting)
            yield Block(joined[:size], rate)
            waiting, count = [joined[size:]], count - size
    if count:
        yield Block(np.concatenate(waiting), rate)
