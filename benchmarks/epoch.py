"""An epoch of the real nnet-train, validation included. Its floor is as many bare steps."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from timing import FLOOR, OURS, race, show
from training_step import TASKS, our_steps

import aclib
from aclib.backend.base import Backend

TASK, CLIP_FRAMES, EPOCHS = TASKS["dnn-centred"], 500, 4
GPU_MINUTES, CPU_MINUTES = 600, 3


def write_corpus(folder: Path, minutes: int) -> int:
    """Synthetic frames of 14 values, and a tenth as many for validation. Gives the number of training frames."""
    random, clips = np.random.default_rng(0), minutes * 6000 // CLIP_FRAMES
    classes = min(len(TASK.layout.classes), clips // 10)
    means = random.standard_normal((classes, 14), np.float32)
    keys = {"train": range(clips), "valid": range(clips, clips + clips // 10)}
    frames = {
        str(key): means[key % classes] + random.standard_normal((CLIP_FRAMES, 14), np.float32)
        for key in range(keys["valid"].stop)
    }
    aclib.write_archive(str(folder / "epoch.h5"), frames)
    for part, numbers in keys.items():
        (folder / part).write_text("".join(f"{key} class{key % classes}\n" for key in numbers))
    return clips * CLIP_FRAMES


def seconds_per_epoch(folder: Path, device: str) -> float:
    """Between the lines that the command prints after each epoch."""
    network = f"--context 49 --dct 33 --hidden 2000,2000,2000 --activation sigmoid --optimizer {TASK.optimizer}"
    schedule = f"--batch-size {TASK.batch} --schedule constant --learning-rate 0.0002 --max-epochs {EPOCHS}"
    files = ["--valid", *(folder / name for name in ("valid", "epoch.h5", "train", "epoch.mdl"))]
    command = [sys.executable, "-m", "aclib", "nnet-train", "--device", device, *network.split(), *schedule.split()]
    with subprocess.Popen([*command, *files], stderr=subprocess.PIPE, text=True) as trainer:
        lines = [(time.perf_counter(), line) for line in trainer.stderr]
    if trainer.returncode:
        raise RuntimeError(lines[-1][1])
    return statistics.median(np.diff([moment for moment, line in lines if line.startswith("nnet-train: epoch")]))


def measure(backend: Backend, folder: Path) -> None:
    device = backend.description.split()[0]
    minutes = GPU_MINUTES if device == "cuda" else CPU_MINUTES
    steps = -(-write_corpus(folder, minutes) // TASK.batch)
    random = np.random.default_rng(0)
    x, labels = random.standard_normal(TASK.input_shape, np.float32), random.integers(40, size=TASK.batch)
    seconds = race({FLOOR: our_steps(backend, TASK, x, labels, steps)}, rounds=3)
    show(f"epoch: nnet-train's DNN on {minutes} minutes", seconds | {OURS: seconds_per_epoch(folder, device)})
