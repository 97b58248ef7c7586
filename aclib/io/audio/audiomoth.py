"""AudioMoth's triggered recordings, which leave out the time between triggers and put a marker in its place.

A marker is 256 samples of 16 bits. The first 32 are +1 or -1, the bits of a count with the lowest first, and the rest
are zeros. It stands for so many times 256 samples of silence.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.io.audio.blocks import Block, silence

TAG_BYTES = 4096  # the recorder names itself within so many bytes of a file's start
MARKER_SAMPLES = 256
COUNT_BITS = 32
SMALLEST_STEP = 2.0**-15
MOST_SAMPLES_LEFT_OUT = 1 << 31  # the recorder ends a file before its whole length would outgrow a WAV file


def is_named_in(file_start: bytes) -> bool:
    return b"AudioMoth" in file_start[:TAG_BYTES]


def with_pauses_restored(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks with each marker replaced by the silence that it stands for."""
    waiting = np.zeros((0, 1), np.float32)  # the last samples, in which a marker may start
    rate, left_out = 0, 0
    for block in blocks:
        if block.samples.shape[1] != 1 or not len(block.samples):
            yield block
            continue
        samples, rate = np.concatenate([waiting, block.samples]), block.rate
        done = 0
        for start, count in _markers(samples[:, 0]):
            left_out += count * MARKER_SAMPLES
            limits.check("the number of samples that the recorder left out", left_out, MOST_SAMPLES_LEFT_OUT)
            if start > done:
                yield Block(samples[done:start], rate)
            yield from silence(count * MARKER_SAMPLES, rate)
            done = start + MARKER_SAMPLES
        certain = max(done, len(samples) - MARKER_SAMPLES + 1)
        if certain > done:
            yield Block(samples[done:certain], rate)
        waiting = samples[certain:]
    if len(waiting):
        yield Block(waiting, rate)


def _markers(samples: Matrix) -> Iterator[tuple[int, int]]:
    """Yield the start and count of each whole marker. A copy with another header may have them at any position."""
    is_bit = np.abs(samples) == SMALLEST_STEP
    last_bits = np.flatnonzero(is_bit[:-2] & (samples[1:-1] == 0) & (samples[2:] == 0))
    for zeros_start in (last_bits + 1).tolist():
        start = zeros_start - COUNT_BITS
        end = start + MARKER_SAMPLES
        if (
            start >= 0
            and end <= len(samples)
            and is_bit[start:zeros_start].all()
            and not samples[zeros_start:end].any()
        ):
            count = sum(1 << bit for bit in np.flatnonzero(samples[start:zeros_start] > 0).tolist())
            if count:
                yield start, count
