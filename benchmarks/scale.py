"""Time and peak memory on long synthetic corpora. It needs about 25 GB in FOLDER.

python benchmarks/scale.py FOLDER [MODEL for detect]
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import soundfile

from aclib.corpus.synthetic import RATE, SOUNDS, synthesize
from aclib.io.archive import Archive, write_archive
from aclib.io.records import Header, Utterance


def timed(task: str, *words: object) -> None:
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "aclib", *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, task
    print(f"| {task} | {time.perf_counter() - started:.1f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)


def write_recording(path: Path, labels: list[str], hours: int) -> None:
    """A minute of sounds, over and over."""
    random = np.random.default_rng(0)
    minute = np.concatenate([synthesize(labels[number % len(labels)], 5, random) for number in range(12)])
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for _ in range(60 * hours):
            file.write(minute)


def main() -> None:
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    scp, labels, feats, out = (folder / name for name in ("wav.scp", "utt2label", "mfcc.h5", "out.h5"))
    classes = list(SOUNDS)[:3]
    print("| task | seconds | peak MB |\n| --- | ---: | ---: |")
    for hours in (3, 30):
        for label in classes:
            write_recording(folder / f"{label}.wav", [label], hours // len(classes))
        scp.write_text("".join(f"{label} {folder / label}.wav\n" for label in classes))
        labels.write_text("".join(f"{label} {label}\n" for label in classes))
        timed(f"extract-feats, {hours} h in three files", "extract-feats", scp, feats)
        timed(f"splice-dct, {hours} h", "splice-dct", feats, out)
        out.unlink()
        small = ("--context", 49, "--dct", 33, "--hidden", 64, "--max-epochs", 1, "--valid", "none")
        timed(f"an epoch of 462-64-3, {hours} h", "nnet-train", *small, feats, labels, folder / "a.mdl")
    for model in sys.argv[2:]:
        write_recording(recording := folder / f"{classes[0]}.wav", list(SOUNDS), 10)
        timed("detect, 10 h", "detect", model, recording)
    frames = np.zeros((3, 14), np.float32)
    write_archive(out, Header(14), (Utterance(f"clip-{number:07d}", frames, f"s{number}") for number in range(10**6)))
    started = time.perf_counter()
    Archive(out).excerpt(10**6 - 1, 0, 3)
    print(f"| opening a million clips | {time.perf_counter() - started:.2f} | |")


if __name__ == "__main__":
    main()
