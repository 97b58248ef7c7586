"""A step, a layer, a head and an architecture from outside the package, added through the registries alone."""

import math
from dataclasses import dataclass

import numpy as np
import onnxruntime
import pytest

import aclib
from aclib.corpus.session import SessionOptions
from aclib.inference.export import export_onnx
from aclib.io.model import read_model
from aclib.nnet.heads.exclusive import ExclusiveHead
from aclib.nnet.heads.head import HEADS
from aclib.nnet.layers.dense import Dense, DenseOptions, Logits
from aclib.nnet.layers.layer import LAYERS, Layer
from aclib.nnet.training.architectures.architecture import Architecture
from aclib.nnet.training.architectures.registry import ARCHITECTURES
from aclib.nnet.training.options import TrainingOptions
from aclib.nnet.training.supervised import train_model
from aclib.steps.registry import STEPS
from aclib.steps.step import Step
from aclib.steps.transform import transform
from tests.support.media import decode
from tests.support.stages import load, run


@dataclass(frozen=True)
class ThinningOptions:
    frames: int


class Thinning(Step):
    """The first of every few frames, beside its change since the frame before."""

    kind = "toy-thinning"
    options_type = ThinningOptions
    context = (1, 0)

    @property
    def stride(self):
        return self.options.frames

    @property
    def output_width(self):
        return 2 * self.input_width

    def transform(self, window):
        kept, before = window[1 :: self.stride], window[: -1 : self.stride]
        return np.hstack([kept, kept - before])

    def to_onnx(self, graph, x):
        places = graph("Range", 0, graph.length(x), self.stride)
        kept, before = graph.rows_at(x, places), graph.rows_at(x, graph("Sub", places, 1))
        return graph("Concat", kept, graph("Sub", kept, before), axis=1)


@dataclass(frozen=True)
class NoOptions:
    pass


class Doubling(Layer):
    kind = "toy-doubling"
    options_type = NoOptions

    def forward(self, x, run):
        y = self.buffers.get("y", *x.shape)
        self.backend.sequences.add(x, x, y)
        return y

    def backward(self, delta, update, is_first):
        self.backend.sequences.add(delta, delta, delta)
        return delta

    def to_onnx(self, graph, x):
        return graph("Add", x, x)


@dataclass(frozen=True)
class BottleneckOptions:
    rank: int


class BottleneckHead(ExclusiveHead):
    kind = "toy-bottleneck"
    options_type = BottleneckOptions

    def __init__(self, site, options, inputs, classes):
        super().__init__(site, options, inputs, classes)
        self.narrow = Dense(site, DenseOptions(options.rank), inputs)
        self.output = Logits(site, DenseOptions(classes), self.narrow.outputs)
        self.layers = {"narrow": self.narrow, "output": self.output}

    def logits(self, embeddings, run):
        return self.output.forward(self.narrow.forward(embeddings, run), run)

    def learn(self, embeddings, lesson):
        logits = self.logits(embeddings, lesson.run)
        delta = self.buffers.get("delta", *logits.shape)
        self.backend.losses.cross_entropy(logits, lesson.targets, 1.0, delta, lesson.losses)
        return self.narrow.backward(self.output.backward(delta, lesson.update, False), lesson.update, lesson.is_first)

    def logits_in_onnx(self, graph, embeddings):
        return self.output.to_onnx(graph, self.narrow.to_onnx(graph, embeddings))


class Toy(Architecture):
    name = "toy"
    adam_rate = 0.01

    def layers(self, data):
        return [Dense.described("hidden0", units=32, activation="relu"), Doubling.described("twice")]

    def head(self):
        return BottleneckHead.described(rank=5)


STEPS.register(Thinning.kind, Thinning)
LAYERS.register(Doubling.kind, Doubling)
HEADS.register(BottleneckHead.kind, BottleneckHead)
ARCHITECTURES.register(Toy.name, Toy)


def test_toys_train_save_load_stream_and_export(corpus, tmp_path, monkeypatch):
    thinned, path, file = str(tmp_path / "thin.h5"), str(tmp_path / "toy.mdl"), corpus / "sounds/siren/001.wav"
    transform(str(corpus / "mfcc.h5"), thinned, False, lambda header: Thinning.of(header.width, ThinningOptions(3)))
    options = TrainingOptions(arch="toy", max_epochs=8)
    train_model(thinned, str(corpus / "train/utt2label"), path, options, SessionOptions(device="cpu", nj=1))

    model = aclib.load(path, "cpu")
    posteriors = model.posteriors(file)
    assert (model.classify(file).label, model.frame_shift) == ("siren", pytest.approx(0.03))
    assert len(posteriors) == math.ceil(len(load(corpus / "mfcc.h5")["siren-001"]) / 3)
    run("nnet-forward", path, corpus / "mfcc.h5", tmp_path / "scores.h5")
    np.testing.assert_allclose(load(tmp_path / "scores.h5")["siren-001"], posteriors, atol=1e-5)

    np.testing.assert_allclose(model.timeline(file, smoothing=0)[0], posteriors, atol=1e-5)
    events = model.detect(np.pad(decode(file), 16000), 16000, threshold=0, familiarity=-9, min_duration=0)
    assert "siren" in [event.label for event in events]
    assert [events[0].onset, events[-1].offset] == pytest.approx([1, 1 + len(decode(file)) / 16000], abs=0.1)
    monkeypatch.setattr("aclib.steps.step.BLOCK_VALUES", 100)
    np.testing.assert_allclose(model.posteriors(file), posteriors, atol=1e-5)

    export_onnx(read_model(path), str(tmp_path / "toy.onnx"))
    session = onnxruntime.InferenceSession(tmp_path / "toy.onnx")
    np.testing.assert_allclose(session.run(None, {"waveform": decode(file)})[0], posteriors, atol=1e-3)


def test_a_name_is_registered_once():
    with pytest.raises(aclib.AclibError, match="already"):
        LAYERS.register("dense", Doubling)
