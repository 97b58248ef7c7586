"""How many held-out clips a classifier names when they are quieter, or lie beside faint noise.

python benchmarks/levels.py MODEL DATA_DIR
"""

import sys
from collections import Counter

import numpy as np
import soundfile

import aclib
from aclib.corpus.datadir import read_data_dir

NOISE_SECONDS, NOISE_LEVEL = 5, 1e-3  # -60 dB


def versions(samples: np.ndarray, noise: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "as it is": samples,
        "30 dB quieter": samples * 10**-1.5,
        "40 dB quieter": samples / 100,
        "40 dB quieter, in 16 bits": np.round(samples / 100 * 32768).astype(np.int16),
        "before noise": np.concatenate([samples, noise]),
        "after noise": np.concatenate([noise, samples]),
    }


def main() -> None:
    model, data = aclib.load(sys.argv[1], "cpu"), read_data_dir(sys.argv[2], need_labels=True)
    random, right = np.random.default_rng(0), Counter[str]()
    for clip in data.clips:
        samples, rate = soundfile.read(data.recordings[clip.recording], dtype="float32")
        noise = NOISE_LEVEL * random.standard_normal(NOISE_SECONDS * rate, np.float32)
        for name, version in versions(samples, noise).items():
            right[name] += model.classify(version, rate).label == clip.label
    for name, count in right.items():
        print(f"{name}: {count} of {len(data.clips)}")


if __name__ == "__main__":
    main()
