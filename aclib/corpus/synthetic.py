"""A small corpus of synthetic sounds, each drawn with its own pitch, tempo, level and background noise."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from aclib.core.events import Event
from aclib.io.atomic import atomic_folder, binary_output, with_receipt

RATE = 16000
SCENE = (Event(1, 4.5, "siren"), Event(3, 6, "bird"), Event(8, 11, "engine"), Event(9.5, 12.5, "alarm"))
SCENE_SECONDS = 14
Random = np.random.Generator


def _tone(pitch: np.ndarray, harmonics: int, decay: float) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    return np.sum([np.sin(n * phase) * (n * pitch < RATE / 2) / n**decay for n in range(1, harmonics + 1)], axis=0)


def _noise(time: np.ndarray, random: Random, centre: float, octaves: float) -> np.ndarray:
    frequencies = np.maximum(np.fft.rfftfreq(len(time), 1 / RATE), 1)
    shape = np.exp(-0.5 * (np.log2(frequencies / centre) / octaves) ** 2)
    noise = np.fft.irfft(np.fft.rfft(random.normal(size=len(time))) * shape, len(time))
    return noise / noise.std()


def _cycle(time: np.ndarray, random: Random, slowest: float, fastest: float) -> np.ndarray:
    return (time * random.uniform(slowest, fastest) + random.random()) % 1


def _siren(time: np.ndarray, random: Random) -> np.ndarray:
    return _tone(random.uniform(600, 1300) * (1 + 0.3 * np.sin(2 * np.pi * _cycle(time, random, 0.7, 3))), 3, 1.5)


def _alarm(time: np.ndarray, random: Random) -> np.ndarray:
    return _tone(np.full_like(time, random.uniform(700, 2600)), 3, 1.5) * (_cycle(time, random, 2.5, 6) < 0.55)


def _bird(time: np.ndarray, random: Random) -> np.ndarray:
    cycle = _cycle(time, random, 3, 8)
    pitch = random.uniform(2200, 4200) * (1 + random.choice([-0.5, 0.7]) * cycle)
    return _tone(pitch, 1, 1) * np.sin(np.pi * np.minimum(cycle / 0.6, 1))


def _engine(time: np.ndarray, random: Random) -> np.ndarray:
    pitch = random.uniform(35, 110) * (1 + random.uniform(-0.1, 0.2) * time)
    return _tone(pitch, 20, 0.8) + 0.3 * _noise(time, random, 300, 1.5)


def _knocking(time: np.ndarray, random: Random) -> np.ndarray:
    return _noise(time, random, random.uniform(200, 900), 0.5) * np.exp(-10 * _cycle(time, random, 3, 7))


def _rain(time: np.ndarray, random: Random) -> np.ndarray:
    drops = np.convolve(random.random(len(time)) < random.uniform(0.002, 0.01), np.exp(-np.arange(80) / 15), "same")
    return _noise(time, random, random.uniform(1500, 5000), 1.5) * (0.4 + drops)


SOUNDS: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "alarm": _alarm,
    "bird": _bird,
    "engine": _engine,
    "knocking": _knocking,
    "rain": _rain,
    "siren": _siren,
}


def synthesize(label: str, seconds: float, random: Random) -> np.ndarray:
    time = np.arange(round(seconds * RATE)) / RATE
    sound = SOUNDS[label](time, random)
    mixed = sound / sound.std() + _noise(time, random, random.uniform(100, 3000), 2) * 10 ** random.uniform(-1.2, 0)
    return mixed / np.abs(mixed).max() * 10 ** random.uniform(-1.3, -0.1)


def write_corpus(folder: Path, clips_per_class: int, seconds: float, seed: int) -> None:
    random = np.random.default_rng(seed)
    with atomic_folder(folder) as scratch, with_receipt(folder, scratch):
        for label in SOUNDS:
            (scratch / label).mkdir()
            for number in range(1, clips_per_class + 1):
                samples = synthesize(label, seconds * random.uniform(0.7, 1.3), random)
                soundfile.write(scratch / label / f"{number:03d}.wav", samples, RATE)


def write_scene(path: Path, seed: int) -> None:
    """Write a WAV file with the events of `SCENE`, equally loud, and 20 dB above a steady noise."""
    random = np.random.default_rng(seed)
    time = np.arange(SCENE_SECONDS * RATE) / RATE
    mixed = 0.1 * _noise(time, random, 500, 2)
    for event in SCENE:
        first, last = round(event.onset * RATE), round(event.offset * RATE)
        sound = SOUNDS[event.label](time[: last - first], random)
        mixed[first:last] += sound / sound.std()
    content = io.BytesIO()  # since a WAV file's header is filled in last, which a pipe does not allow
    soundfile.write(content, 0.5 * mixed / np.abs(mixed).max(), RATE, format="WAV")
    with binary_output(path) as file:
        file.write(content.getvalue())
