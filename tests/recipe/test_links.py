import os

from aclib.scoring.scores import Figures, Scores
from tests.support.experiments import add_fold, add_model, start_experiment
from tests.support.stages import refused, run


def add(exp, system, fold, calibrated=True, quick=False, **figures):
    return add_fold(exp, system, fold, Scores(Figures(**figures)).to_json(), calibrated=calibrated, quick=quick)


def links(exp):
    run("link-best", exp)
    return [os.readlink(link) if link.is_symlink() else None for link in (exp / "classifier.mdl", exp / "detector.mdl")]


def test_the_links_follow_the_best_calibrated_model(tmp_path):
    exp = start_experiment(tmp_path)
    folder = add(exp, "nn", 1, calibrated=False, clip_accuracy=70)
    assert links(exp) == [None, None]
    add_model(folder / "calibrated.mdl", calibrated=True, inputs=["final.mdl"])
    assert links(exp) == ["nn/fold1/calibrated.mdl"] * 2

    add(exp, "nn", 2, calibrated=False, clip_accuracy=100)
    add_model(exp / "nn/foldall/final.mdl", calibrated=True)
    add(exp, "gmm", 1, quick=True, clip_accuracy=99)
    assert links(exp) == ["nn/foldall/final.mdl"] * 2

    add(exp, "cnn-plus", 1, clip_accuracy=80)  # ahead on the fold that both have
    assert links(exp) == ["cnn-plus/fold1/final.mdl"] * 2
    add(exp, "sed", 1, clip_accuracy=60, map=70)
    assert links(exp) == ["cnn-plus/fold1/final.mdl", "sed/fold1/final.mdl"]


def test_clips_with_several_labels_have_no_classifier(tmp_path):
    exp = start_experiment(tmp_path, labels=("dog", "cat"))
    add(exp, "sed", 1, map=70, clip_accuracy=50)
    assert links(exp) == [None, "sed/fold1/final.mdl"]


def test_the_users_own_model_is_not_replaced_by_a_link(tmp_path):
    exp = start_experiment(tmp_path)
    add(exp, "sed", 1, map=70)
    (exp / "detector.mdl").write_text("mine")
    assert "detector.mdl: will not replace" in refused("link-best", exp)
    assert (exp / "detector.mdl").read_text() == "mine"
