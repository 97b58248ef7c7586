"""WAV, AIFF, FLAC and Ogg through libsndfile."""

import os
from collections.abc import Iterator
from typing import IO

import soundfile

from aclib.core import limits
from aclib.core.errors import AclibError
from aclib.io.audio.blocks import Block

UNKNOWN_LENGTH = 2**63 - 1


class ForwardReader(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read of a seekable file, which is slow in Ogg and hides damaged pages."""

    def seekable(self) -> bool:
        return False


def decode(file: IO[bytes], block_seconds: int) -> Iterator[Block] | None:
    """The blocks, or None for a file that is better left to FFmpeg."""
    try:
        sound = ForwardReader(os.dup(file.fileno()))
    except soundfile.LibsndfileError:
        return None
    # libsndfile guesses the length of MPEG audio, and cannot read FLAC that was written to a pipe.
    if sound.subtype.startswith("MPEG") or sound.frames in (0, UNKNOWN_LENGTH):
        sound.close()
        return None
    return _blocks(sound, block_seconds)


def _blocks(sound: soundfile.SoundFile, block_seconds: int) -> Iterator[Block]:
    with sound:
        rate, declared, decoded = sound.samplerate, sound.frames, 0
        limits.check("the sample rate", rate, limits.SAMPLE_RATE)
        try:
            while len(samples := sound.read(block_seconds * rate, dtype="float32", always_2d=True)):
                decoded += len(samples)
                yield Block(samples, rate)
        except soundfile.LibsndfileError as error:
            raise AclibError(
                f"truncated or damaged: the header says {declared / rate:.3f} s, "
                f"but decoding stops before {min(declared / rate, decoded / rate + block_seconds):.3f} s "
                f"({error.error_string.removeprefix('Error : ').rstrip('.')})"
            ) from None
        if decoded < declared:
            raise AclibError(
                f"truncated or damaged: the header says {declared / rate:.3f} s, {decoded / rate:.3f} s decode"
            )
