import itertools
import json

import numpy as np
import pytest

from aclib.corpus.labels import read_labels
from aclib.corpus.selection import Selection
from aclib.io.archive import Archive
from aclib.io.checkpoint import Checkpoint
from aclib.io.model import read_model
from aclib.nnet.step import NetworkStep
from aclib.nnet.training.options import TrainingOptions
from aclib.nnet.training.supervised import architecture_for, train_network
from aclib.steps.chain import Chain
from aclib.steps.provenance import Seen
from tests.support.networks import bf16, relative_error
from tests.support.stages import assert_same, blobs, invoke, load, refused, run, save, write_labels

SMALL = ("--hidden", 16, "--max-epochs", 3, "--learning-rate", 0.01)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scores(model, feats, labels, *options, stage="nnet-forward"):
    run(stage, model, feats, "scores.h5")
    return json.loads(run("score", "--json", *options, "scores.h5", labels).stdout)


@pytest.mark.parametrize(
    "wanted",
    [
        TrainingOptions(hidden=(16,), max_epochs=2, batch_size=32, learning_rate=0.01),
        TrainingOptions(
            arch="cnn", channels=(8, 8), max_epochs=2, batch_size=6, learning_rate=0.01, centroid_loss="l2"
        ),
    ],
    ids=["mlp", "cnn"],
)
def test_backends_train_the_same_network(backend, cpu, tmp_path, wanted):
    feats, labels = blobs(tmp_path, (6, 6, 6), frames=12)
    data = Selection.of(Archive(feats), Chain(), read_labels(labels))
    found, expected = (train_network(each, data, None, architecture_for(wanted), 1 << 20) for each in (backend, cpu))
    frames = load(feats)["c1-0"]
    outputs = [NetworkStep(record, cpu).apply(frames) for record in (found, expected)]
    assert relative_error(*outputs) < (0.05 if bf16(backend) else 2e-3)


def test_default_settings_learn_and_hold_out_whole_sources(tmp_path):
    feats, labels = blobs(tmp_path, frames=10)
    save(feats, (matrices := load(feats)), {key: f"{key[:2]}-tape{int(key[3]) // 2}" for key in matrices})
    run("nnet-train", "--hidden", 32, feats, labels, "a.mdl")
    seen = Seen(read_model("a.mdl").steps)
    fitted, held = seen.fitted, seen.held_out
    assert (len(fitted), len(held), fitted & held) == (12, 3, set())
    assert scores("a.mdl", feats, labels, "--allow-seen")["frame_accuracy"] > 98


def test_a_deep_sigmoid_net_trains_from_rbms_at_the_papers_rate(corpus):
    feats, train = corpus / "mfcc.h5", corpus / "train/utt2label"
    run("rbm-pretrain", "--context", 9, "--hidden", "64,64,64", "--batch-size", 64, "--keys", train, feats, "rbm.mdl")
    run(
        "nnet-train", "--init", "rbm.mdl", "--optimizer", "centred-sgd", "--schedule", "constant", feats, train, "a.mdl"
    )
    assert scores("a.mdl", feats, corpus / "test/utt2label")["frame_accuracy"] > 40


def test_splicing_on_the_fly_gives_the_same_model_as_a_stored_archive(hierarchy):
    train = hierarchy / "train/utt2label"
    run("nnet-train", *SMALL, "--context", 49, "--dct", 33, hierarchy / "mfcc.h5", train, "fly.mdl")
    run("nnet-train", *SMALL, hierarchy / "spliced.h5", train, "stored.mdl")
    assert_same(read_model("fly.mdl").last.arrays, read_model("stored.mdl").last.arrays)


def test_normalisation_comes_from_the_training_keys_alone(tmp_path):
    feats, labels = blobs(tmp_path)
    matrices = load(feats)
    save(feats, matrices | {"unlisted": np.full((500, 6), 1e4)})
    run("nnet-train", *SMALL, "--valid", "none", feats, labels, "a.mdl")
    mean = np.concatenate(list(matrices.values())).mean(axis=0)
    np.testing.assert_allclose(read_model("a.mdl").last.arrays["input_mean"], mean, atol=1e-4)


def test_a_stacked_net_keeps_the_first_nets_validation_split(hierarchy):
    run("nnet-train", *SMALL, "--seed", 9, hierarchy / "sparse.h5", hierarchy / "train/utt2label", "a.mdl")
    first, second = (step.history["held_out"] for step in read_model("a.mdl").steps if step.name == "mlp")
    assert first == second != {}
    arguments = (
        "--valid",
        hierarchy / "train/utt2label",
        hierarchy / "sparse.h5",
        hierarchy / "test/utt2label",
        "b.mdl",
    )
    assert "an earlier network's training data" in refused("nnet-train", *arguments)


def test_lucky_random_weights_do_not_beat_training_but_a_trained_start_does(tmp_path, monkeypatch):
    feats, labels = blobs(tmp_path)
    validations = itertools.cycle([90, 60, 80, 70])
    monkeypatch.setattr(
        "aclib.nnet.training.validation.Validation.score", lambda _, by_recall: 100 if by_recall else next(validations)
    )
    assert "keeping epoch 2" in run("nnet-train", *SMALL, feats, labels, "a.mdl").stderr
    assert "no epoch improved" in refused("nnet-train", *SMALL[2:], "--init", "a.mdl", feats, labels, "b.mdl")


def test_uneven_classes_are_balanced_and_the_rare_one_is_found(tmp_path):
    feats, labels = blobs(tmp_path, (200, 4), frames=20, spread=0.7)
    assert "balanced" in run("nnet-train", *SMALL, feats, labels, "a.mdl").stderr
    assert scores("a.mdl", feats, labels, "--allow-seen")["per_class"]["class 1"]["frame_accuracy"] > 70


@pytest.mark.parametrize(
    ("stage", "options", "spread", "cause"),
    [
        ("nnet-train", ("--hidden", "16,16", "--optimizer", "sgd", "--learning-rate", 100), 3, "diverged"),
        ("nnet-train", SMALL, 0, "learned nothing"),
        ("nnet-train", ("--hidden", 16, "--max-epochs", 2, "--learning-rate", 1e-12), 0.2, "learned nothing"),
        ("rbm-pretrain", ("--hidden", 64, "--gaussian-rate", 50), 3, "diverged"),
        ("nnet-train", ("--arch", "cnn", "--channels", 12), 3, "multiple of 8"),
        ("nnet-train", ("--centroids-only",), 3, "needs --centroid-loss"),
        ("nnet-train", ("--hidden", 10**7), 3, "limit"),
        ("nnet-train", ("--valid", "blobs.labels"), 3, "share their source"),
    ],
)
def test_a_failed_run_gives_the_cause_and_no_model(tmp_path, stage, options, spread, cause):
    feats, labels = blobs(tmp_path, frames=200, spread=spread)
    inputs = (feats, labels) if stage == "nnet-train" else (feats,)
    assert cause in refused(stage, *options, "--checkpoint-seconds", 0, *inputs, "a.mdl")
    assert not list(tmp_path.glob("*a.mdl*"))


def test_labels_without_features_are_an_error(tmp_path):
    feats, labels = blobs(tmp_path)
    write_labels(labels, read_labels(labels) | {"absent": "class 0"})
    assert "absent" in refused("nnet-train", feats, labels, "a.mdl")


@pytest.mark.parametrize(
    ("stage", "options"),
    [
        ("nnet-train", (*SMALL, "--centroid-loss", "l2")),
        ("nnet-train", ("--hidden", 16, "--optimizer", "sgd", "--momentum", 0.5)),
        ("nnet-train", ("--arch", "cnn", "--channels", "8,8", "--batch-size", 4, *SMALL[2:])),
        ("rbm-pretrain", ("--hidden", "8,8", "--gaussian-epochs", 1, "--bernoulli-epochs", 2, "--batch-size", 64)),
        ("gmm-ubm-train", ("--components", 8, "--passes", 6)),
    ],
    ids=["adam", "newbob", "cnn", "rbm", "ubm"],
)
def test_a_run_interrupted_after_every_checkpoint_gives_the_same_model(tmp_path, monkeypatch, stage, options):
    feats, labels = blobs(tmp_path, spread=1)
    arguments = (
        *options,
        "--memory-budget",
        "30K",
        "--checkpoint-seconds",
        0,
        feats,
        *[labels][: stage == "nnet-train"],
    )
    run(stage, *arguments, "unbroken.mdl")
    save_checkpoint = Checkpoint.save

    def save_and_stop(*arguments):
        save_checkpoint(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    interruptions = 0
    while not (tmp_path / "resumed.mdl").exists():
        interruptions += "interrupted" in invoke(stage, *arguments, "resumed.mdl").stderr
        assert 0 < interruptions < 100
    assert interruptions > 3
    assert_same(read_model("resumed.mdl").last.arrays, read_model("unbroken.mdl").last.arrays)
    assert not (tmp_path / "resumed.mdl.checkpoint").exists()
    invoke(stage, *arguments, "other.mdl")
    assert "starting afresh" in invoke(stage, "--seed", 1, *arguments, "other.mdl").stderr
