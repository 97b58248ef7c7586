"""Whole commands, start-up included, beside scripts over the peers."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from inference import write_models
from peer_scripts import paths_in
from timing import FLOOR, OURS, Work, race, show


def python(*words: object) -> Work:
    command = [sys.executable, *map(str, words)]
    return partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


aclib = partial(python, "-m", "aclib")
peer = partial(python, Path(__file__).with_name("peer_scripts.py"))


def measure(data: Path | None, folder: Path, with_pytorch: bool) -> None:
    if data is None:
        data = folder / "data"
        aclib("make-demo-corpus", "--clips", 60, "--seconds", 5, folder / "sounds")()
        aclib("prepare-data", "folders", folder / "sounds", data)()
    everything, one, feats, out = data / "wav.scp", folder / "one.scp", folder / "mfcc.h5", folder / "out.h5"
    one.write_text(everything.read_text().splitlines()[0])
    model = write_models(folder)[-1]

    def compare(task: str, ours: Work, **others: Work) -> None:
        show(f"command: {task}", race({OURS: ours} | {n.replace("_", "-"): w for n, w in others.items()}, rounds=3))

    compare("extract-feats --help", aclib("extract-feats", "--help"), **{FLOOR: python("-c", "import click")})
    for listing in (one, everything):
        files = paths_in(str(listing))
        size, floor = f"{len(files)} clip{'s' * (len(files) > 1)}", {FLOOR: peer("decode", listing)}
        compare(
            f"extract-feats, {size}",
            aclib("extract-feats", listing, feats),
            librosa=peer("mfcc", listing, folder / "a"),
            **floor,
        )
        compare(f"splice-dct, {size}", aclib("splice-dct", feats, out), **{FLOOR: python("-c", "import h5py")})
        theirs = peer("classify", model.with_suffix(".onnx"), listing)
        compare(f"classify with cnn-plus, {size}", aclib("classify", model, *files), onnxruntime=theirs, **floor)
    ours = aclib("gmm-ubm-train", "--components", 64, "--passes", 5, feats, folder / "ubm.mdl")
    compare("gmm-ubm-train, 64 Gaussians, 5 passes", ours, scikit_learn=peer("ubm", feats, 64, 5))
    if with_pytorch:
        ours = aclib("nnet-train", "--valid", "none", "--max-epochs", 1, out, data / "utt2label", folder / "a.mdl")
        compare("nnet-train, one epoch", ours, PyTorch=peer("mlp", out, data / "utt2label", 1, folder / "a.pt"))
