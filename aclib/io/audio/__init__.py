"""Any audio or video file as mono samples at one rate, on the file's own timeline."""

import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import soxr

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.io.audio import audiomoth, sndfile
from aclib.io.audio.blocks import Block, as_floats
from aclib.io.audio.containers import inspect_container
from aclib.io.audio.live import LiveStream, Pcm
from aclib.io.commands import is_command, open_reader

MIX_WINDOW_SECONDS = 1
CANCELLED_POWER_RATIO = 0.01
MOST_ARRAY_CHANNELS = 64  # more means that the array is channels x samples
LOUDEST_SAMPLE = 2.0**32  # some tools write floats on an integer scale; nothing real is louder


def read_audio(
    location: str | Path, rate: int, note_own_rate: Callable[[int], object] = lambda _: None
) -> Iterator[Matrix]:
    """Yield blocks of mono samples within 1. A string may also be `-` or `command |`; a Path is always a file.

    `note_own_rate` is called with the file's own sample rate, and again if that changes.
    """
    with _seekable(location) as file:
        yield from _as_mono(_decode(file, location), rate, location, note_own_rate)


def follow_audio(descriptor: int, rate: int, raw: Pcm | None = None) -> Iterator[Matrix]:
    """The same for a live stream, with an empty block at each pause. Other formats than PCM are read to their end."""
    stream = LiveStream(descriptor, raw)
    if stream.pcm:
        yield from _as_mono(_checked(stream.blocks(MIX_WINDOW_SECONDS)), rate, "-")
        return
    log.warning("the stream is not PCM in WAV, so nothing is printed before it ends; raw samples need --rate")
    with tempfile.TemporaryFile(buffering=0) as copy, open(descriptor, "rb", closefd=False) as pipe:
        copy.write(stream.head)
        shutil.copyfileobj(pipe, copy)
        yield from _as_mono(_decode(copy, "-"), rate, "-")


def convert_audio(samples: np.ndarray, own_rate: int, rate: int) -> Iterator[Matrix]:
    """The same for an array: floats within 1, or integers at their full scale."""
    if (
        samples.ndim not in (1, 2)
        or samples.dtype.kind not in "fiu"
        or (samples.dtype.kind != "f" and samples.itemsize > 4)
    ):
        raise AclibError("samples are a vector or matrix of floats, or of integers of up to 32 bits")
    columns = samples[:, None] if samples.ndim == 1 else samples
    if own_rate < 1 or not 1 <= columns.shape[1] <= MOST_ARRAY_CHANNELS:
        raise AclibError(f"give a positive rate, and samples x channels with at most {MOST_ARRAY_CHANNELS} channels")
    size = MIX_WINDOW_SECONDS * int(own_rate)
    blocks = (Block(as_floats(columns[first : first + size]), own_rate) for first in range(0, len(columns), size))
    return _as_mono(_checked(blocks), rate, "the array")


def _as_mono(
    blocks: Iterable[Block], rate: int, name: str | Path, note_own_rate: Callable[[int], object] = lambda _: None
) -> Iterator[Matrix]:
    total = 0
    for own_rate, run in itertools.groupby(_mix_down(blocks, name), key=lambda block: block.rate):
        note_own_rate(own_rate)
        for samples in _resample((block.samples for block in run), own_rate, rate):
            total += len(samples)
            yield samples
    if total == 0:
        raise AclibError("holds no audio samples")


def sample_rate_of(location: str | Path) -> int:
    with _seekable(location) as file:
        for block in _decode(file, location):
            return block.rate
    raise AclibError("holds no audio samples")


def duration_of(location: str | Path) -> float:
    """Seconds, by counting decoded samples."""
    with _seekable(location) as file:
        return sum(len(block.samples) / block.rate for block in _decode(file, location))


@contextmanager
def _seekable(location: str | Path) -> Iterator[IO[bytes]]:
    piped = isinstance(location, str) and (location == "-" or is_command(location))
    if not piped and not Path(location).is_fifo():
        try:
            file = open(location, "rb", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise AclibError(str(error.strerror)) from None
        with file:
            yield file
        return
    with tempfile.TemporaryFile(buffering=0) as copy:
        with open_reader(str(location)) if piped else open(location, "rb") as pipe:
            shutil.copyfileobj(pipe, copy)
        yield copy


def _decode(file: IO[bytes], name: str | Path) -> Iterator[Block]:
    container = inspect_container(file)
    blocks = sndfile.decode(file, MIX_WINDOW_SECONDS) if container.suits_sndfile else None
    if blocks is None:
        from aclib.io.audio import ffmpeg

        blocks = ffmpeg.decode(file, container, MIX_WINDOW_SECONDS, name)
    return _checked(audiomoth.with_pauses_restored(blocks) if container.from_audiomoth else blocks)


def _checked(blocks: Iterable[Block]) -> Iterator[Block]:
    seconds = 0.0
    for block in blocks:
        limits.check("the sample rate", block.rate, limits.SAMPLE_RATE)
        if not -LOUDEST_SAMPLE <= block.samples.min(initial=0) <= block.samples.max(initial=0) <= LOUDEST_SAMPLE:
            row, channel = np.argwhere(~(np.abs(block.samples) <= LOUDEST_SAMPLE))[0]
            fault = "impossibly loud" if np.isfinite(block.samples[row, channel]) else "non-finite"
            raise AclibError(f"{fault} sample at {seconds + row / block.rate:.3f} s")
        seconds += len(block.samples) / block.rate
        yield block


def _mix_down(blocks: Iterable[Block], location: str | Path) -> Iterator[Block]:
    """The mean of the channels, or the first that sounds wherever they cancel."""
    reported = False
    for samples, rate in blocks:
        channels = samples.shape[1]
        if channels == 1:
            yield Block(samples[:, 0], rate)
            continue
        mono = samples @ np.full(channels, 1 / channels, np.float32)
        powers = np.array([column @ column for column in samples.T])
        if mono @ mono < CANCELLED_POWER_RATIO * powers.mean() / channels:
            channel = int(np.argmax(powers >= powers.max() / 2))
            mono = np.ascontiguousarray(samples[:, channel])
            if not reported:
                log.warning("%s: the channels cancel each other; using channel %d where they do", location, channel + 1)
                reported = True
        yield Block(mono, rate)


def _resample(blocks: Iterator[Matrix], own_rate: int, rate: int) -> Iterator[Matrix]:
    if own_rate == rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(own_rate, rate, num_channels=1, dtype="float32")
    produced, latest = 0, np.empty(0, np.float32)
    for samples in blocks:
        if not len(samples):
            yield samples  # a live stream's pause
            continue
        resampled, latest = resampler.resample_chunk(samples), samples
        produced += len(resampled)
        if len(resampled):
            yield resampled
    rest = resampler.resample_chunk(latest[:0], last=True)
    yield rest if produced or len(rest) else latest[:1]
