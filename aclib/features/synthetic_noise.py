"""Synthetic noise of many kinds, for a detector that has been given no real background to learn from."""

import numpy as np

from aclib.core.arrays import Matrix, Samples
from aclib.features.frontend import FrontEnd

SEGMENT_ROWS = 256
HUM_HZ, PITCH_HZ = (30, 300), (90, 1500)
MOST_HARMONICS = 12
Random = np.random.Generator


def noise_bank(front_end: FrontEnd, segments: int) -> Matrix:
    """Return the mel power of so many different noises, each with its loudest frame at 1.

    The shape is `(segments * SEGMENT_ROWS, bands)`. The front end must give log mel spectra.
    """
    random = np.random.default_rng(0)
    times = np.arange((SEGMENT_ROWS + 4) * front_end.shift + front_end.length) / front_end.sample_rate
    bank = []
    for _ in range(segments):
        power = np.exp(front_end.apply(_noise(times, random))[2 : 2 + SEGMENT_ROWS])
        bank.append(power / power.mean(axis=1).max())
    return np.concatenate(bank)


def _noise(times: np.ndarray, random: Random) -> Samples:
    """Return a hiss, and perhaps a hum, notes or bursts above it, all through one random filter."""
    sound = random.standard_normal(len(times))
    if random.random() < 0.3:
        sound *= 1 + random.uniform(0, 1) * np.sin(2 * np.pi * _log_uniform(random, 0.5, 40) * times)
    kind = random.choice(["hiss", "hum", "notes", "bursts"], p=[0.35, 0.2, 0.3, 0.15])
    if kind == "hum":
        pitch = _log_uniform(random, *HUM_HZ) * np.exp(0.01 * _wander(times, random, 1))
        sound += _log_uniform(random, 0.1, 3) * _harmonics(times, pitch, random)
    elif kind == "notes":
        pitch = _log_uniform(random, *PITCH_HZ) * np.exp(random.uniform(0, 0.3) * _wander(times, random, 4))
        sound += _log_uniform(random, 0.3, 20) * _harmonics(times, pitch, random) * _on_and_off(times, random)
    elif kind == "bursts":
        sound *= 1 + _log_uniform(random, 1, 10) * _on_and_off(times, random)
    return _filtered(sound, random).astype(np.float32)


def _harmonics(times: np.ndarray, pitch: np.ndarray, random: Random) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch) * times[1]
    count = int(np.clip(0.5 / times[1] / pitch.max(), 1, random.integers(1, MOST_HARMONICS + 1)))
    phases = (phase % (2 * np.pi)).astype(np.float32) * np.arange(1, count + 1, dtype=np.float32)[:, None]
    return random.uniform(0.1, 1, count) @ np.sin(phases)


def _on_and_off(times: np.ndarray, random: Random) -> np.ndarray:
    return np.clip(3 * _wander(times, random, 12) + random.uniform(-1.5, 3), 0, 1)


def _wander(times: np.ndarray, random: Random, most_per_second: float) -> np.ndarray:
    """Return a curve of deviation 1 that turns up to so many times a second."""
    turns = 2 + int(times[-1] * random.uniform(0, most_per_second))
    return np.interp(times, np.linspace(0, times[-1], turns), random.standard_normal(turns))


def _filtered(sound: np.ndarray, random: Random) -> np.ndarray:
    """Apply a slope that mostly falls, as real noise does, with a few broad or narrow resonances."""
    size = 1 << (len(sound) - 1).bit_length()
    spectrum = np.fft.rfft(sound.astype(np.float32), size, norm="ortho")
    octaves = np.log2(np.arange(len(spectrum)) / len(spectrum) + 2**-8)
    knots = np.linspace(-8, 0, random.integers(4, 40))
    decibels = random.uniform(-8, 1) * octaves + np.interp(octaves, knots, random.normal(0, 4, len(knots)))
    return np.fft.irfft(spectrum * 10 ** (decibels / 20), norm="ortho")[: len(sound)]


def _log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))
