"""Feature extraction beside librosa: the arithmetic on one core, and the whole command on a data directory.

python benchmarks/extraction.py DATA_DIR
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import librosa
import numpy as np
from threadpoolctl import threadpool_limits
from timing import race, show, show_heading

from aclib.features.frontend import FrontEndOptions
from aclib.features.logmel import LogMel
from aclib.features.mfcc import Mfcc

LIBROSA_SCRIPT = """
import sys, librosa, numpy
paths = [line.split(maxsplit=1)[1].strip() for line in open(sys.argv[1])]
settings = dict(sr=16000, n_mfcc=13, n_fft=512, win_length=400, hop_length=160, n_mels=23)
numpy.savez(sys.argv[2], *(librosa.feature.mfcc(y=librosa.load(path, sr=16000)[0], **settings) for path in paths))
"""


def main() -> None:
    data_dir, samples = Path(sys.argv[1]), np.random.default_rng(0).standard_normal(60 * 16000, np.float32) / 10
    show_heading("cpu")
    peers = {
        Mfcc: lambda: librosa.feature.mfcc(
            y=samples, sr=16000, n_mfcc=13, n_fft=512, win_length=400, hop_length=160, n_mels=23
        ),
        LogMel: lambda: np.log(
            librosa.feature.melspectrogram(y=samples, sr=16000, n_fft=512, hop_length=256, n_mels=60) + 1e-10
        ),
    }
    with threadpool_limits(1):
        for kind, peer in peers.items():
            ours = partial(kind.create(FrontEndOptions()).apply, samples)
            show(f"{kind.__name__} of 60 s", race({"aclib": ours, "librosa": peer}, rounds=9))
    with tempfile.TemporaryDirectory() as folder:
        commands = {
            "aclib": ["-m", "aclib", "extract-feats", data_dir, f"{folder}/a.h5"],
            "librosa script": ["-c", LIBROSA_SCRIPT, data_dir / "wav.scp", f"{folder}/a.npz"],
        }
        runs = {name: partial(subprocess.run, [sys.executable, *words], check=True) for name, words in commands.items()}
        show("whole command", race(runs, rounds=2))


if __name__ == "__main__":
    main()
