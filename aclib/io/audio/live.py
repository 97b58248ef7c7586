"""WAV or raw PCM from a pipe, passed on as it arrives."""

import io
import os
import select
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soundfile

from aclib.core import limits
from aclib.core.errors import AclibError
from aclib.io.audio import audiomoth, wav
from aclib.io.audio.blocks import Block
from aclib.io.audio.window import Window

SAMPLE_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8, "ULAW": 1, "ALAW": 1}
READ_BYTES = 1 << 20
MOST_HEADER_BYTES = 1 << 26
LOOK_AHEAD_BYTES = wav.DISK_BLOCK_BYTES + 1  # past the declared end of the samples, to see what follows them
PAUSE_SECONDS = 0.25  # the longest that samples wait for more before they are worked on


@dataclass(frozen=True)
class Pcm:
    rate: int
    channels: int = 1
    subtype: str = "PCM_16"  # libsndfile's name; little-endian

    @property
    def frame_bytes(self) -> int:
        return self.channels * SAMPLE_BYTES[self.subtype]

    def decode(self, data: bytes) -> Block:
        settings = {"samplerate": self.rate, "channels": self.channels, "subtype": self.subtype, "endian": "LITTLE"}
        return Block(
            soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True, format="RAW", **settings)[0], self.rate
        )


class LiveStream:
    def __init__(self, descriptor: int, raw: Pcm | None) -> None:
        """`raw` says what the stream holds if it has no WAV header."""
        self._descriptor = descriptor
        self._header: wav.WavHeader | None = None
        self._from_audiomoth = False
        self.head = self._read(wav.PREAMBLE_BYTES)  # what has been read and not yet used
        if wav.is_wav(self.head):
            self.pcm = self._read_wav_header()
            if raw and (self.pcm is None or self.pcm.rate != raw.rate):
                raise AclibError("this is a WAV stream, whose header contradicts --rate")
        else:
            self.pcm = raw
        if self.pcm:
            limits.check("the sample rate", self.pcm.rate, limits.SAMPLE_RATE)

    def blocks(self, mix_seconds: int) -> Iterator[Block]:
        """An empty block marks a pause. Several channels come in the same windows as from a file, to mix down alike."""
        blocks = self._decoded(mix_seconds)
        return audiomoth.with_pauses_restored(blocks) if self._from_audiomoth else blocks

    def _decoded(self, mix_seconds: int) -> Iterator[Block]:
        assert self.pcm
        pcm = self.pcm
        waiting = bytearray()
        unit = pcm.frame_bytes * (mix_seconds * pcm.rate if pcm.channels > 1 else 1)  # the fewest bytes to pass on
        for data in self._sample_bytes():
            waiting += data
            while len(waiting) >= unit:
                size = unit if pcm.channels > 1 else len(waiting) // unit * unit
                yield pcm.decode(bytes(waiting[:size]))
                del waiting[:size]
            if not data:
                yield Block(np.zeros((0, 1), np.float32), pcm.rate)
        # A recorder that is stopped may leave part of a sample.
        if size := len(waiting) // pcm.frame_bytes * pcm.frame_bytes:
            yield pcm.decode(bytes(waiting[:size]))

    def _read_wav_header(self) -> Pcm | None:
        while len(chunk := self._read(wav.CHUNK_HEADER.size)) == wav.CHUNK_HEADER.size:
            self.head += chunk
            name, size = wav.CHUNK_HEADER.unpack(chunk)
            if name == b"data":
                break
            limits.check("the size of the WAV header", len(self.head) + size, MOST_HEADER_BYTES)
            self.head += self._read(size + size % 2)
        else:
            raise AclibError("truncated: the stream ends before its samples start")
        try:
            info = soundfile.info(io.BytesIO(self.head + bytes(4096)))
        except soundfile.LibsndfileError:
            return None
        if info.subtype not in SAMPLE_BYTES:
            return None
        self._header = wav.read_header(Window(io.BytesIO(self.head)))
        self._from_audiomoth = audiomoth.is_named_in(self.head)
        self.head = b""
        return Pcm(info.samplerate, info.channels, info.subtype)

    def _sample_bytes(self) -> Iterator[bytes]:
        if self._header and not self._header.has_placeholder_size:
            yield from self._declared_bytes(self._header)
            return
        if self.head:
            yield self.head
        yield from self._arrivals()

    def _declared_bytes(self, header: wav.WavHeader) -> Iterator[bytes]:
        """Yield the samples of a stream that states its size. The last few wait until it is clear where they end."""
        position = header.size
        for data in self._arrivals(header.declared_bytes - header.size):
            position += len(data)
            yield data
        yield b""
        wanted = header.size + header.declared_bytes + LOOK_AHEAD_BYTES - position
        rest = self._read(wanted)
        # A stream that goes on has room for any chunk of metadata.
        size = position + len(rest) + (MOST_HEADER_BYTES if len(rest) == wanted else 0)
        end = wav.end_of_samples(header, lambda start, count: rest[start - position :][:count], size)
        yield rest if end is None else rest[: end - position]
        for data in self._arrivals():  # metadata is read too, so that its writer can finish
            if end is None:
                yield data

    def _arrivals(self, most: float = np.inf) -> Iterator[bytes]:
        """Empty bytes mark a pause: nothing more is ready, and something has waited long enough."""
        due = None
        while most > 0:
            if due and not select.select([self._descriptor], [], [], max(0, due - time.monotonic()))[0]:
                due = None
                yield b""
            if not (data := os.read(self._descriptor, int(min(READ_BYTES, most)))):
                return
            due, most = due or time.monotonic() + PAUSE_SECONDS, most - len(data)
            yield data

    def _read(self, size: int) -> bytes:
        return b"".join(self._arrivals(size))
