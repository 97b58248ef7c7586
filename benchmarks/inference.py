"""Networks alone beside PyTorch, and whole models on the CPU beside onnxruntime on their export."""

from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from layouts import cnn, cnn_plus, mlp
from timing import OURS, race, repeated, show

from aclib.backend.base import Backend
from aclib.backend.cpu import CpuBackend
from aclib.features.frontend import FrontEndOptions
from aclib.features.logmel import LogMel
from aclib.features.mfcc import Mfcc
from aclib.features.splice import SpliceDct
from aclib.inference.export import export_onnx
from aclib.inference.recognizer import Recognizer
from aclib.io.model import read_model, write_model
from aclib.nnet.network import Network
from aclib.nnet.step import NetworkStep, record_of
from aclib.steps.history import History

CLASSES = 10


def write_models(folder: Path) -> list[Path]:
    """With random weights, each as NAME.mdl and NAME.onnx."""
    systems = {
        "dnn": ([Mfcc.create(FrontEndOptions()), SpliceDct.create(14, 49, 33)], mlp((2000,) * 3, "sigmoid", CLASSES)),
        "cnn": ([LogMel.create(FrontEndOptions())], cnn((256, 256), 251, CLASSES)),
        "cnn-plus": ([LogMel.create(FrontEndOptions(mel_bands=64))], cnn_plus(CLASSES)),
    }
    for name, (steps, layout) in systems.items():
        network = Network(CpuBackend(), steps[-1].record.output_width, layout)
        network.initialize(0)
        write_model(folder / f"{name}.mdl", [*(step.record for step in steps), record_of(network, History())])
        export_onnx(read_model(folder / f"{name}.mdl"), str(folder / f"{name}.onnx"))
    return [folder / f"{name}.mdl" for name in systems]


def network_alone(backend: Backend, path: Path, seconds: int, times: int) -> None:
    from pytorch_peer import their_forwards

    steps = read_model(path).steps
    ours, rows = NetworkStep(steps[-1], backend), 16000 * seconds // steps[0].options["frame_shift"]
    frames = np.random.default_rng(0).standard_normal((rows, steps[-1].input_width), np.float32)
    peers = their_forwards(ours.network.layout, frames, on_gpu=backend.description.startswith("cuda"))
    contenders = {name: repeated(work, times) for name, work in ({OURS: partial(ours.apply, frames)} | peers).items()}
    show(f"forward: {path.stem}, {seconds} s", race(contenders, 5, times))


def whole_model(path: Path, seconds: int, times: int) -> None:
    ours, theirs = Recognizer(read_model(path), CpuBackend()), onnxruntime.InferenceSession(path.with_suffix(".onnx"))
    samples = np.random.default_rng(0).standard_normal(16000 * seconds, np.float32) / 10
    contenders = {
        OURS: repeated(partial(ours.posteriors, samples, 16000), times),
        "onnxruntime": repeated(partial(theirs.run, None, {"waveform": samples}), times),
    }
    show(f"from samples: {path.stem}, {seconds} s", race(contenders, 5, times))


def measure(backend: Backend, folder: Path, with_pytorch: bool) -> None:
    cases = [(path, *size) for path in write_models(folder) for size in ((5, 5), (47, 1))]
    for case in cases if with_pytorch else ():
        network_alone(backend, *case)
    for case in cases:
        whole_model(*case)
