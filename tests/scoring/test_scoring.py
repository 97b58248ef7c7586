import json

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import accuracy_score, average_precision_score, balanced_accuracy_score, confusion_matrix

from aclib.io.records import StepRecord
from aclib.scoring.embeddings import Embeddings
from aclib.scoring.text import markdown_table
from tests.support.stages import refused, run, save, write_labels

CLASSES = ("a", "b c", "$\\x$")


@pytest.mark.parametrize("as_logs", [False, True])
def test_scores_agree_with_scikit_learn(tmp_path, as_logs):
    random = np.random.default_rng(0)
    truth = random.choice(3, 60, p=[0.6, 0.3, 0.1])
    clips = [softmax(2 * random.normal(size=(random.integers(1, 9), 3)) + np.eye(3)[n], axis=1) for n in truth]
    table = {f"k{n}": np.log(clip) if as_logs else clip for n, clip in enumerate([*clips, clips[0]])}
    labels = write_labels(tmp_path / "labels", {f"k{n}": CLASSES[label] for n, label in enumerate(truth)})
    found = json.loads(run("score", "--json", save(tmp_path / "a.h5", table, columns=CLASSES), labels).stdout)
    frames = np.repeat(truth, list(map(len, clips))), np.concatenate(clips).argmax(axis=1)
    for unit, pair in (("frame", frames), ("clip", (truth, [clip.prod(axis=0).argmax() for clip in clips]))):
        assert found[f"{unit}_accuracy"] == pytest.approx(100 * accuracy_score(*pair))
        assert found[f"{unit}_mean_recall"] == pytest.approx(100 * balanced_accuracy_score(*pair))
        assert found[f"{unit}_confusion"] == confusion_matrix(*pair).tolist()


@pytest.mark.parametrize(("labels", "cause"), [({"k": "a", "lost": "a"}, "lost"), ({"k": "z"}, "classes z")])
def test_no_labelled_key_is_dropped(tmp_path, labels, cause):
    table = save(tmp_path / "a.h5", {"k": np.eye(3)}, columns=CLASSES)
    assert cause in refused("score", table, write_labels(tmp_path / "labels", labels))


def test_features_are_not_scores(corpus):
    assert "not class scores" in refused("score", corpus / "mfcc.h5", corpus / "data/utt2label")


def test_distances_to_centroids():
    embeddings = Embeddings(("a", "b"), np.array([0, 0, 1]), np.array([[0.0, 0], [6, 0], [3, 4]]))
    assert [values.tolist() for values in embeddings.distances(0)] == [[3, 3], [5, 5]]


@pytest.mark.parametrize("kind", ["embeddings", "distances"])
def test_plots_show_labels_as_text(tmp_path, kind):
    points = np.random.default_rng(0).normal(size=(9, 1, 4))
    table = save(tmp_path / "a.h5", {f"k{n}": point for n, point in enumerate(points)})
    labels = write_labels(tmp_path / "labels", {f"k{n}": CLASSES[n % 3] for n in range(9)})
    run("plot", kind, table, labels, tmp_path / "a.svg")
    assert "<!-- $\\x$ -->" in (tmp_path / "a.svg").read_text()


def test_markdown_shows_labels_as_text():
    assert markdown_table(["x"], [["<b>&|"]]).splitlines()[-1] == r"| \<b\>\&\| |"


def sigmoid_scores(path, frames, fitted=None):
    options = {"head": {"kind": "sigmoid"}, "output": "posteriors"}
    step = StepRecord("network", 1, 2, options, history={"fitted": fitted or {}})
    return save(path, frames, columns=("a", "b"), steps=(step,))


def test_a_sigmoid_head_scores_a_clip_by_its_highest_frames(tmp_path):
    frames = {"k0": [[0.9, 0.6], [0, 0.6]], "k1": [[0.5, 0.7], [0.5, 0.1]], "k2": [[0.4, 0.5]]}
    table = sigmoid_scores(tmp_path / "a.h5", frames)
    labels = write_labels(tmp_path / "labels", {"k0": "a", "k1": "b", "k2": "a"})
    found = json.loads(run("score", "--json", table, labels).stdout)
    expected = average_precision_score([[1, 0], [0, 1], [1, 0]], [np.max(own, axis=0) for own in frames.values()])
    assert (found["map"], found["clip_accuracy"]) == pytest.approx((100 * expected, 200 / 3))
    assert "frame_accuracy" not in found
    assert "91.67" in run("score", table, labels).stdout


def test_several_labels_give_tag_figures_for_any_model(tmp_path):
    table = save(tmp_path / "a.h5", {"k0": [[0.5, 0.5]], "k1": [[0.1, 0.9]], "k2": [[0.3, 0.7]]}, columns=("a", "b"))
    (labels := tmp_path / "labels").write_text("k0 a\nk0 b\nk1 b\nk2 background\n")
    found = json.loads(run("score", "--json", table, labels).stdout)
    assert {label: own["auc"] for label, own in found["per_class"].items()} == {"a": 100, "b": 50}
    assert "clip_accuracy" not in found


def test_with_timed_labels_the_stretch_is_the_unit_and_the_leak_guard_holds(tmp_path):
    files = {
        "wav.scp": "r r.wav\ns s.wav\n",
        "segments": "k0 r 0 1\nk1 r 1 2\nk2 s 0 2\n",
        "utt2label": "k0 a\nk1 background\nk2 background\n",
        "stretches": "r 0 2 r\ns 0 2 s\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    frames = {"k0": [[0.2, 0]], "k1": [[0.9, 0]], "k2": [[0.5, 0]]}
    found = json.loads(run("score", "--json", sigmoid_scores(tmp_path / "a.h5", frames), tmp_path).stdout)
    assert (found["map"], found["tagged"]) == (100, 2)
    assert "trained on" in refused("score", sigmoid_scores(tmp_path / "a.h5", frames, {"a": ["k0"]}), tmp_path)
