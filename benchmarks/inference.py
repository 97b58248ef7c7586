"""Whole models from samples to posteriors, beside onnxruntime on their export."""

from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from timing import OURS, race, repeated, show

from aclib.backend.base import Backend
from aclib.export.model import export_onnx
from aclib.features.frontend import FrontEndOptions
from aclib.features.logmel import LogMel
from aclib.features.mfcc import Mfcc
from aclib.features.splice import SpliceDct
from aclib.io.model import read_model, write_model
from aclib.nnet.network import Network
from aclib.nnet.shape import Shape
from aclib.nnet.steps import record_of
from aclib.recognizer import Recognizer

CLASSES = tuple("abcdefghij")


def write_models(backend: Backend, folder: Path) -> list[Path]:
    """With random weights, each as NAME.mdl and NAME.onnx."""
    systems = {
        "dnn": ([Mfcc.create(FrontEndOptions()), SpliceDct.create(14, 49, 33)], Shape((2000,) * 3, "sigmoid", CLASSES)),
        "cnn": ([LogMel.create(FrontEndOptions())], Shape((), "relu", CLASSES, (256, 256), 251)),
        "cnn-plus": (
            [LogMel.create(FrontEndOptions(mel_bands=64))],
            Shape((), "relu", CLASSES, (32, 64, 128, 256, 256), 128, peaks=True),
        ),
    }
    for name, (steps, shape) in systems.items():
        network = Network(backend, steps[-1].record.output_width, shape)
        network.initialize(0)
        write_model(folder / f"{name}.mdl", [*(step.record for step in steps), record_of(network, {})])
        export_onnx(read_model(folder / f"{name}.mdl"), str(folder / f"{name}.onnx"))
    return [folder / f"{name}.mdl" for name in systems]


def measure(backend: Backend, folder: Path) -> None:
    for path in write_models(backend, folder):
        ours, theirs = Recognizer(read_model(path), backend), onnxruntime.InferenceSession(path.with_suffix(".onnx"))
        for seconds, times in ((5, 5), (47, 1)):
            samples = np.random.default_rng(0).standard_normal(16000 * seconds, np.float32) / 10
            contenders = {
                OURS: repeated(partial(ours.posteriors, samples, 16000), times),
                "onnxruntime": repeated(partial(theirs.run, None, {"waveform": samples}), times),
            }
            show(f"forward: {path.stem}, {seconds} s", race(contenders, 5, times))
