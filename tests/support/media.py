"""Synthetic audio and video files."""

from fractions import Fraction

import av
import numpy as np
import soundfile

from aclib.io.audio import read_audio


def tone(seconds=1.0, rate=16000, hertz=440.0):
    """At -23 dBFS."""
    return (0.1 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def noise(seconds=1.0, rate=16000, seed=0):
    """White, at -20 dBFS."""
    return np.random.default_rng(seed).normal(0, 0.1, round(seconds * rate)).astype(np.float32)


def write_wav(path, seconds=1.0, rate=16000, hertz=440.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, tone(seconds, rate, hertz), rate)
    return path


def decode(path, rate=16000):
    return np.concatenate(list(read_audio(path, rate)))


def level(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


def encode(path, codec, parts, rate=16000, layout="mono", video_seconds=0, tags=(), **options):
    """`parts` maps start times to samples, which every channel gets."""
    channels = av.AudioLayout(layout).nb_channels
    with av.open(path, "w", options=options) as file:
        file.metadata.update(tags)
        pictures = video_seconds and file.add_stream("mpeg4", rate=10, width=32, height=32)
        sound = file.add_stream(codec, rate=rate, layout=layout, bit_rate=max(96000, 48000 * channels))
        packets = []
        for _ in range(round(video_seconds * 10)):
            packets += pictures.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8)))
        for start, samples in parts.items():
            frame = av.AudioFrame.from_ndarray(np.tile(samples, (channels, 1)), "fltp", layout)
            frame.sample_rate, frame.pts, frame.time_base = rate, round(start * rate), Fraction(1, rate)
            packets += sound.encode(frame)
        file.mux([*packets, *sound.encode(None), *(pictures.encode(None) if pictures else ())])
    return path


def riff_chunk(name, content):
    return name + len(content).to_bytes(4, "little") + content + bytes(len(content) % 2)
