"""How well `detect` finds held-out short events over real noise, and how often other sounds set it off.

python benchmarks/detection.py MODEL EVENT_DATA_DIR OTHER_DATA_DIR [detect's options]

EVENT_DATA_DIR holds ESC-10 clips that MODEL was not trained on, and OTHER_DATA_DIR clips of UrbanSound8K.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from aclib.corpus.datadir import read_data_dir
from aclib.io.audio import read_audio

RATE, SCENES, SCENE_SECONDS, FADE = 16000, 20, 60, 4000
SHORT_CLASSES, NOISE_CLASS, SHARED_CLASS = ("dog", "rooster", "sneezing"), "air_conditioner", "dog_bark"
NOISE_LEVEL = 0.01  # -40 dB


def clips_of(folder: str) -> list[tuple[str, str, np.ndarray]]:
    data = read_data_dir(folder, need_labels=True)
    paths = [data.recordings[clip.recording] for clip in data.clips]
    return [
        (path, clip.label, np.concatenate(list(read_audio(path, RATE))))
        for path, clip in zip(paths, data.clips, strict=True)
    ]


def loudest_event(samples: np.ndarray) -> np.ndarray:
    """The sound around the peak, to within 25 dB of it and across gaps of up to 0.3 s."""
    power = np.square(samples[: len(samples) // 160 * 160]).reshape(-1, 160).mean(axis=1)
    loud = np.flatnonzero(power > power.max() * 10**-2.5)
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > 30) + 1)
    run = next(run for run in runs if power.argmax() in run)
    return samples[160 * run[0] : 160 * (run[-1] + 1)]


def noise_bed(clips: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """One clip, looped with cross-fades."""
    clip = clips[random.integers(len(clips))]
    fade, step = np.sin(np.linspace(0, np.pi / 2, FADE)), len(clip) - FADE
    faded = clip / clip.std() * np.concatenate([fade, np.ones(step - FADE), fade[::-1]])
    bed = np.zeros(SCENE_SECONDS * RATE + 2 * len(clip))
    for first in range(0, len(bed) - len(clip), step):
        bed[first : first + len(clip)] += faded
    return NOISE_LEVEL * bed[FADE:][: SCENE_SECONDS * RATE]


def write_scenes(folder: Path, events: list[tuple[str, np.ndarray]], noises: list[np.ndarray], decibels: int) -> None:
    random, lines = np.random.default_rng(0), ["filename\tonset\toffset\tevent_label"]
    for number in range(SCENES):
        scene, first = noise_bed(noises, random), 2 * RATE
        while first < (SCENE_SECONDS - 7) * RATE:
            label, sound = events[random.integers(len(events))]
            scene[first : first + len(sound)] += sound / sound.std() * NOISE_LEVEL * 10 ** (decibels / 20)
            lines.append(f"{number}.wav\t{first / RATE}\t{(first + len(sound)) / RATE}\t{label}")
            first += len(sound) + random.integers(3 * RATE, 7 * RATE)
        soundfile.write(folder / f"{number}.wav", scene, RATE, "FLOAT")
    (folder / "true.tsv").write_text("\n".join(lines))


def aclib(*words: object) -> str:
    command = [sys.executable, "-m", "aclib", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def f1_scores(folder: Path, lines: list[str]) -> list[float]:
    (folder / "found.tsv").write_text("\n".join(lines))
    scores = json.loads(aclib("score-events", "--json", folder / "true.tsv", folder / "found.tsv"))
    return [scores[kind]["f1"] or 0 for kind in ("segment_based", "event_based")]


def main() -> None:
    model, options = sys.argv[1], sys.argv[4:]
    events = [(label, loudest_event(samples)) for _, label, samples in clips_of(sys.argv[2]) if label in SHORT_CLASSES]
    others = [clip for clip in clips_of(sys.argv[3]) if clip[1] != SHARED_CLASS]
    noises = [samples for _, label, samples in others if label == NOISE_CLASS and len(samples) > 3 * RATE]
    print(f"{len(events)} events of median {np.median([len(sound) for _, sound in events]) / RATE:.1f} s\n")
    print("| event over noise, dB | segment F1 | event F1 | the same two, ignoring other classes |")
    for decibels in (20, 10, 0):
        with tempfile.TemporaryDirectory() as name:
            write_scenes(folder := Path(name), events, noises, decibels)
            heading, *found = aclib("detect", *options, model, folder).splitlines()
            wanted = [line for line in found if line.endswith(SHORT_CLASSES)]
            figures = [*f1_scores(folder, [heading, *found]), *f1_scores(folder, [heading, *wanted])]
        print("| {} | {:.1f} | {:.1f} | {:.1f}, {:.1f} |".format(decibels, *figures), flush=True)
    lines = aclib("detect", "--format", "jsonl", *options, model, *(path for path, _, _ in others)).splitlines()
    alarms, hours = list(map(json.loads, lines)), sum(len(samples) for *_, samples in others) / RATE / 3600
    files = len({alarm["filename"] for alarm in alarms})
    print(f"\n{len(alarms) / hours:.0f} false alarms an hour, in {files} of {len(others)} other clips ({hours:.2f} h)")
    print("most as", Counter(alarm["event_label"] for alarm in alarms).most_common(4))


if __name__ == "__main__":
    main()
