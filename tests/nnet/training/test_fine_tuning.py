"""nnet-train --init: validation, calibration and the leak guard."""

import pytest

from aclib.corpus.labels import read_labels
from aclib.io.model import read_model
from aclib.steps.history import History
from tests.support.stages import blobs, refused, run, write_labels

QUICK = ("--max-epochs", 3, "--learning-rate", 0.01)


@pytest.fixture
def labels(tmp_path, monkeypatch):
    """Three classes of 20 keys in blobs.h5. first.mdl knows two of them, from their first 15 keys."""
    monkeypatch.chdir(tmp_path)
    labels = read_labels(blobs(tmp_path, (20, 20, 20), frames=20, spread=1.5)[1])
    write_labels(tmp_path / "first", {k: label for k, label in labels.items() if k[1] != "2" and int(k[3:]) < 15})
    run("nnet-train", "--hidden", 16, "--max-epochs", 1, "--learning-rate", 0.003, "blobs.h5", "first", "first.mdl")
    return labels


def sources(by_class):
    return {source for names in by_class.values() for source in names}


@pytest.mark.parametrize("renamed", [False, True])
def test_validation_is_new_to_the_first_model_and_covers_an_added_class(labels, tmp_path, renamed):
    write_labels(tmp_path / "all", {key: label.upper() if renamed else label for key, label in labels.items()})
    run("nnet-train", *QUICK, "--init", "first.mdl", "blobs.h5", "all", "second.mdl")
    first, second = (History.of(read_model(name).last) for name in ("first.mdl", "second.mdl"))
    assert len(second.held_out) == 3
    assert sources(first.held_out) < sources(second.held_out)
    assert sources(second.held_out).isdisjoint(sources(first.fitted))


def test_there_is_no_validation_where_the_first_model_saw_everything(labels):
    run("nnet-train", "--hidden", 16, *QUICK, "--valid", "none", "blobs.h5", "blobs.labels", "all.mdl")
    messages = run("nnet-train", *QUICK, "--init", "all.mdl", "blobs.h5", "blobs.labels", "second.mdl").stderr
    assert "none can validate" in messages
    assert History.of(read_model("second.mdl").last).held_out == {}


@pytest.mark.parametrize("names", [{"class 0": "cat", "class 1": "dog"}, {"class 0": "class 1", "class 1": "class 0"}])
def test_renamed_classes_do_not_hide_what_the_first_model_saw(labels, tmp_path, names):
    renamed = {key: names[label] for key, label in labels.items() if label in names}
    seen = sources(History.of(read_model("first.mdl").last).fitted)
    write_labels(tmp_path / "new", {key: label for key, label in renamed.items() if int(key[3:]) >= 15})
    write_labels(tmp_path / "old", {key: renamed[key] for key in seen})
    start = ("--init", "first.mdl", "--max-epochs", 9, "--learning-rate", 0.03)
    assert "earlier network's" in refused("nnet-train", *start, "--valid", "old", "blobs.h5", "new", "second.mdl")
    run("nnet-train", *start, "--valid", "none", "blobs.h5", "new", "second.mdl")
    run("nnet-forward", "second.mdl", "blobs.h5", "scores.h5")
    assert f"source recordings of {len(seen)} keys" in refused("score", "scores.h5", "old")


def test_the_rejection_threshold_is_kept_and_the_user_told(labels, tmp_path):
    write_labels(tmp_path / "test", {k: label for k, label in labels.items() if k[1] != "2" and int(k[3:]) >= 15})
    run("calibrate", "--fold", "first.mdl", "test", "blobs.h5", "first.mdl", "calibrated.mdl")
    messages = run("nnet-train", *QUICK, "--init", "calibrated.mdl", "blobs.h5", "blobs.labels", "second.mdl").stderr
    before, after = (History.of(read_model(name).last).calibration for name in ("calibrated.mdl", "second.mdl"))
    assert before is not None
    assert after == before
    assert "aclib calibrate" in messages
