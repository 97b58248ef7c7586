"""MP3, video and every other format through FFmpeg's libraries."""

import itertools
from collections.abc import Iterable, Iterator
from typing import IO, Any

import av
import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.io.audio import amr, flac, mp3
from aclib.io.audio.blocks import Block, as_floats, silence
from aclib.io.audio.containers import Container
from aclib.io.audio.window import Window

GAP_SECONDS = 0.02  # timestamps jitter by less; codec frames are longer
MISSING_SECONDS = 0.2  # codec delay and padding explain less
FORMATS_WITH_TRACK_LENGTH = ("mov", "asf", "wv", "ape", "caf", "w64", "au")
FORMATS_WITH_TOTAL_LENGTH = ("matroska", "flv", "avi")
FORMATS_WITHOUT_TIMESTAMPS = ("mp3", "aac", "wav", "flac", "ac3", "amr")


def decode(file: IO[bytes], container: Container, block_seconds: int, name: object) -> Iterator[Block]:
    """Yield the file's audio in blocks of one length. `name` is for warnings."""
    return _regroup(_frames(file, container, name), block_seconds)


def _frames(file: IO[bytes], container: Container, name: object) -> Iterator[Block]:
    for start, end in itertools.pairwise([*container.starts, container.end or Window(file).size]):
        with _open(file, start, end, container) as media:
            if media.format.name == "flac":
                info = flac.StreamInfo.parse(_audio_track(media).codec_context.extradata or b"")
                frames = _Timeline(media, container).frames()
                yield from flac.checked_length(frames, Window(file, start, end), info, name)
                continue
            if media.format.name != "mp3":
                yield from _Timeline(media, container).frames()
                continue
        for part in mp3.parts(file):
            with _open(file, *part, container, "mp3") as media:
                yield from _Timeline(media, container).frames()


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


class _Timeline:
    """The best audio track of an open file, with silence where it starts late, pauses, or ends before the picture."""

    def __init__(self, media: Any, container: Container) -> None:
        self._media = media
        self._container = container
        self._format = media.format.name.split(",")[0]
        self._track = _audio_track(media)
        self._pictures = [s for s in media.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        self._origin = _start_of([self._track, *self._pictures]) if self._pictures else None  # on the file's clock
        self._packets_end = 0.0  # of all tracks, on the file's clock
        self._picture_end = 0.0
        self._seconds = 0.0  # given out so far
        self._rate = 0

    def frames(self) -> Iterator[Block]:
        for frame in self._decoded():
            self._rate = frame.sample_rate
            if self._format not in FORMATS_WITHOUT_TIMESTAMPS and frame.time is not None:
                self._origin = frame.time if self._origin is None else self._origin
                least_gap = GAP_SECONDS if self._seconds else 0
                yield from self._silence_until(frame.time, least_gap, frame.layout.nb_channels)
            samples = _samples(frame)
            self._seconds += len(samples) / self._rate
            yield Block(samples, self._rate)
        self._check_complete()
        if self._rate and self._pictures:
            yield from self._silence_until(self._picture_end, GAP_SECONDS, 1)

    def _decoded(self) -> Iterator[Any]:
        """Yield the track's `av.AudioFrame`s, noting on the way how far every track reaches."""
        amr_variant = amr.VARIANTS.get(self._track.name) if self._track.codec_context.channels == 1 else None
        try:
            for packet in self._media.demux():
                self._note_end_of(packet)
                if packet.stream is not self._track:
                    continue
                if packet.is_corrupt and not self._container.length_unknown:
                    raise AclibError("a packet is incomplete")
                yield from amr.decode_packet(packet, amr_variant) if amr_variant else packet.decode()
        except (av.FFmpegError, AclibError) as error:
            cause = error.strerror if isinstance(error, av.FFmpegError) else error
            promised = self._track.duration and self._format in (*FORMATS_WITH_TRACK_LENGTH, "flac")
            of_total = f" of {float(self._track.duration * self._track.time_base):.3f} s" if promised else ""
            raise AclibError(f"truncated or damaged at {self._seconds:.3f} s{of_total}: {cause}") from None

    def _note_end_of(self, packet: Any) -> None:
        if packet.pts is None or not packet.time_base:
            return
        end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
        self._packets_end = max(self._packets_end, end)
        if packet.stream in self._pictures:
            self._picture_end = max(self._picture_end, end)

    def _silence_until(self, time: float, least_gap: float, channels: int) -> Iterator[Block]:
        gap = time - (self._origin or 0) - self._seconds
        if gap > least_gap:
            limits.check("a gap in the sound, in seconds,", round(gap), limits.GAP_SECONDS)
            samples = round(gap * self._rate)
            self._seconds += samples / self._rate
            yield from silence(samples, self._rate, channels)

    def _check_complete(self) -> None:
        if self._format in FORMATS_WITH_TRACK_LENGTH and self._track.duration:
            promised, found = float(self._track.duration * self._track.time_base), self._seconds
        elif self._format in FORMATS_WITH_TOTAL_LENGTH and self._media.duration:
            promised, found = self._media.duration / av.time_base, self._packets_end
        else:
            return
        if found < promised - MISSING_SECONDS:
            raise AclibError(f"truncated: the header says {promised:.3f} s, {found:.3f} s are present")


def _audio_track(media: Any) -> Any:
    track = media.streams.best("audio") or next(iter(media.streams.audio), None)
    if track is None:
        raise AclibError("no audio stream")
    if track.codec_context is None:
        raise AclibError("its audio codec is unknown")
    track.codec_context.options = {"err_detect": "crccheck+explode"} if track.name == "flac" else {}
    return track


def _start_of(streams: list[Any]) -> float:
    """Return when the first picture shows. Sound that starts earlier moves the origin, as in a player."""
    sound, *pictures = (float((stream.start_time or 0) * stream.time_base) for stream in streams)
    return min(max(sound, 0.0), *pictures)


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
