import json

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import accuracy_score, balanced_accuracy_score, confusion_matrix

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
