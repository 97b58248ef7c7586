"""Training the detector from each kind of label."""

import itertools

import numpy as np
import pytest

import aclib
from aclib.backend.ops.scenes import SpanKind
from aclib.core.events import Event
from aclib.core.targets import Targets
from aclib.corpus.selection import Selection
from aclib.corpus.stretch_archive import select_stretches
from aclib.io.archive import Archive
from aclib.io.checkpoint import Checkpoint
from aclib.io.model import read_model
from aclib.nnet.layout import Layout
from aclib.nnet.network import Network
from aclib.nnet.spans import sounding_spans, spans_of
from aclib.nnet.training.options import TrainingOptions
from aclib.nnet.training.supervised import architecture_for
from aclib.nnet.training.trainer import make_clock
from aclib.nnet.training.validation import Validation
from aclib.steps.chain import Chain
from tests.support.scenes import RATE, recording, write_corpus
from tests.support.stages import assert_same, invoke, refused, run, save

SMALL = ("--arch", "sed", "--channels", "8,16", "--hidden", 24, "--batch-size", 4, "--learning-rate", 0.01)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_segments_join_to_the_whole_recordings(detector):
    folder = detector.parent
    run("extract-feats", "--like", detector, folder / "data/wav.scp", "whole.h5")
    joined, whole = (
        select_stretches(Archive(path), Chain(), str(folder / "train")) for path in (folder / "logmel.h5", "whole.h5")
    )
    assert (joined.keys, joined.targets) == (whole.keys, whole.targets)
    for number, key in enumerate(whole.keys):
        np.testing.assert_array_equal(joined.archive.whole(number).frames, aclib.read_archive("whole.h5")[key])


def selection(targets, frames=100):
    archive = Archive(save("a.h5", {"key": np.zeros((frames, 64))}))
    return Selection(archive, Chain(), np.array([0]), (targets,), ("a", "b"))


def test_targets_become_spans_of_frames():
    targets = Targets((Event(0.095, 0.2, "a"), Event(0.501, 0.502, "b")), ("b",), (Event(0.9, np.inf, "a"),))
    assert sorted(spans_of(selection(targets), 0).tolist()) == [
        [0, 100, 1, SpanKind.TAGGED], [10, 20, 0, SpanKind.PRESENT], [51, 52, 1, SpanKind.PRESENT],
        [90, 100, 0, SpanKind.UNEXAMINED],
    ]  # fmt: skip


def test_a_clips_sound_is_timed_by_its_level():
    levels = np.repeat([-12, 0, -12, -1, -12, -2, -12], [20, 10, 20, 10, 50, 10, 20])
    assert sounding_spans(np.float32(levels)[:, None], 1, 0.01)[:, :3].tolist() == [[20, 60, 1], [110, 120, 1]]
    assert sounding_spans(np.zeros((30, 1), np.float32), 0, 0.01)[:, :2].tolist() == [[0, 30]]


@pytest.mark.parametrize(
    ("seconds", "stride", "least_reach"), [(0.02, 1, 0.18), (0.04, 2, 0.35), (0.3, 4, 0.65), (5, 4, 5)]
)
def test_resolution_and_context_follow_the_events(cpu, seconds, stride, least_reach):
    data = selection(Targets((Event(0, seconds, "a"),)), frames=1000)
    layers = architecture_for(TrainingOptions(arch="sed")).layers(data)
    network = Network(cpu, 64, Layout("sed", tuple(layers), None, ()))
    assert network.stride == stride
    assert least_reach <= network.reach * 0.01 < 1.3 * least_reach


@pytest.mark.parametrize("budget", [1 << 30, 1])
def test_a_scenes_targets_mark_where_its_tone_sounds(backend, detector, budget):
    architecture, archive = (
        architecture_for(TrainingOptions(arch="sed", batch_size=16)),
        Archive(detector.parent / "logmel.h5"),
    )
    data = select_stretches(archive, Chain(architecture.input_steps(archive.header)), str(detector.parent / "train"))
    network = Network(backend, 32, layout := architecture.layout(data))
    source = architecture.batches(network, data, architecture.settings(data, layout), budget)
    assert (len(source.plan(0)) > 1) == (budget == 1)
    source.load(source.plan(0)[-1])
    images, targets = map(backend.download, source.draw(make_clock(backend, np.zeros(1), 0, 0)))
    rows = images.reshape(len(targets), network.stride, 32).mean(axis=1)
    contrast = rows[:, 21:25].max(axis=1) - np.median(rows[:, 26:], axis=1)  # around 3 kHz, and above it
    high = targets[:, data.classes.index("high")]
    assert np.median(contrast[high == 1]) > np.quantile(contrast[high == 0], 0.95) + 1


def test_tags_alone_teach_when_a_sound_is_there(detector, tmp_path):
    write_corpus(tmp_path, recordings=40, most_classes=2)  # tags that always came together could not be told apart
    run("prepare-data", "auto", "audio", "data", "--annotations", "tags.csv")
    run("extract-feats", "--like", detector, "data", "a.h5")
    run("nnet-train", *SMALL, "--max-steps", 500, "a.h5", "data", "a.mdl")
    model, samples = aclib.load("a.mdl", "cpu"), recording([(2, 2.25, "high")], 3, np.random.default_rng(0))
    assert model.classify(samples, RATE).tags == ("high",)
    peak = model.posteriors(samples, RATE)[:, model.classes.index("high")].argmax() * model.frame_shift
    assert peak == pytest.approx(2.1, abs=0.5)


def test_clips_by_class_and_negatives(corpus, plus, tmp_path):
    engines = "".join(line for line in (corpus / "data/wav.scp").read_text().splitlines(True) if "engine" in line)
    (tmp_path / "engines.scp").write_text(engines)
    run("extract-feats", "--like", plus, "engines.scp", "engines.h5")
    arguments = (*SMALL, "--max-steps", 500, corpus / "logmel.h5", corpus / "plus.labels", "a.mdl")
    run("nnet-train", "--negatives", "engines.h5", *arguments)
    model = aclib.load("a.mdl", "cpu")
    assert "background" not in model.classes
    assert model.classify(corpus / "sounds/siren/001.wav").label == "siren"
    assert model.detect(corpus / "sounds/engine/001.wav") == []
    assert "made in another way" in refused("nnet-train", "--negatives", corpus / "mfcc.h5", *arguments)
    assert "--type logmel" in refused("nnet-train", *SMALL, corpus / "mfcc.h5", corpus / "plus.labels", "b.mdl")


def test_an_interrupted_run_gives_the_same_model(detector, tmp_path, monkeypatch):
    options = (*SMALL, "--max-steps", 100, "--memory-budget", "200K", "--checkpoint-seconds", 0, "--valid", "none")
    arguments = (*options, detector.parent / "logmel.h5", detector.parent / "train")
    run("nnet-train", *arguments, "unbroken.mdl")
    save_checkpoint, stops = Checkpoint.save, [True, False, False, True]

    def save_and_stop(*arguments):
        save_checkpoint(*arguments)
        if stops and stops.pop(0):
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    assert ["interrupted" in invoke("nnet-train", *arguments, "a.mdl").stderr for _ in range(3)] == [True, True, False]
    assert_same(read_model("a.mdl").last.arrays, read_model("unbroken.mdl").last.arrays)


def test_the_last_epoch_is_kept_whatever_validation_says(detector, monkeypatch):
    scores = itertools.count(100, -1)
    monkeypatch.setattr(Validation, "score", lambda *_, **__: next(scores))
    run("nnet-train", *SMALL, "--max-steps", 100, detector.parent / "logmel.h5", detector.parent / "train", "a.mdl")
    history = read_model("a.mdl").last.history
    assert history["best_epoch"] == len(history["epochs"]) > 1
