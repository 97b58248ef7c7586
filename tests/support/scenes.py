"""Synthetic recordings of tones and sweeps that may overlap, with their timed labels."""

import numpy as np
import soundfile

RATE = 16000
PITCHES = {"low": (500, 500), "high": (3000, 3000), "sweep": (1000, 2000)}


def call(label, seconds):
    times = np.arange(round(seconds * RATE)) / RATE
    start, end = PITCHES[label]
    return np.sin(2 * np.pi * (start + (end - start) * times / seconds / 2) * times) * np.hanning(len(times)) ** 0.25


def recording(events, seconds, random):
    samples = 0.003 * random.standard_normal(round(seconds * RATE))
    for onset, offset, label in events:
        sound = random.uniform(0.03, 0.1) * call(label, offset - onset)
        samples[round(onset * RATE) :][: len(sound)] += sound
    return samples.astype(np.float32)


def random_events(seconds, length, random):
    events = []
    for label in PITCHES:
        onset = random.uniform(0, seconds)
        while onset + length < seconds:
            events.append((round(onset, 3), round(onset + length, 3), label))
            onset += length + random.uniform(length, seconds / 2)
    return events


def write_corpus(folder, recordings=30, seconds=3.0, length=0.25, seed=0, most_classes=3):
    """Writes audio/, events.tsv and tags.csv. The first two recordings hold nothing."""
    random, timed, tagged = np.random.default_rng(seed), ["filename\tonset\toffset\tevent_label"], ["filename,labels"]
    (folder / "audio").mkdir()
    for number in range(recordings):
        events = random_events(seconds, length, random) if number > 1 else []
        if most_classes < len(PITCHES):
            kept = random.permutation(list(PITCHES))[: 1 + number % most_classes]
            events = [event for event in events if event[2] in kept]
        soundfile.write(folder / f"audio/{number}.wav", recording(events, seconds, random), RATE)
        timed += [f"{number}.wav\t{onset}\t{offset}\t{label}" for onset, offset, label in events] or [f"{number}.wav"]
        tagged += [f"{number}.wav,{label}" for label in sorted({event[2] for event in events}) or ["background"]]
    (folder / "events.tsv").write_text("\n".join(timed))
    (folder / "tags.csv").write_text("\n".join(tagged))
    return folder
