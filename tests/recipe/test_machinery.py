import json
import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from aclib.cli.main import STAGES
from aclib.io.model import read_model
from tests.support.stages import ENVIRONMENT, assert_same, shell

RECIPE = 'aclib recipe custom --quick --systems nn --corpus "$1" --exp "$2" "${@:3}"'


def results(exp):
    return json.loads((exp / "results.json").read_text())


def redone(result):
    started = (line.split(":")[0] for line in result.stderr.splitlines())
    return [name for name in started if name in (*STAGES, "calibrate")]


@pytest.fixture(scope="module")
def finished(corpus, tmp_path_factory):
    """Two folds in one run, in a folder whose name must stay text."""
    exp = tmp_path_factory.mktemp("exp") / "my $(exp) 'é'"
    shell(RECIPE, corpus / "sounds", exp, "--folds", "1,2")
    return exp


def test_a_recipe_writes_results_and_logs_and_redoes_only_what_changed(corpus, finished, tmp_path):
    summary = results(finished)["nn"]
    assert (list(summary["folds"]), summary["quick"]) == (["1", "2"], True)
    assert summary["clip_accuracy"] == pytest.approx(sum(f["clip_accuracy"] for f in summary["folds"].values()) / 2)
    assert "1, 2 (2 of 5)" in (finished / "RESULTS.md").read_text()
    log = (finished / "nn/fold1/log/final.log").read_text().splitlines()
    assert log[0].startswith("# aclib nnet-train")
    assert log[-1].endswith("with status 0")

    exp = shutil.copytree(finished, tmp_path / "exp")
    sounds = shutil.copytree(corpus / "sounds", tmp_path / "sounds")
    shell(RECIPE, sounds, exp, "--folds", 1, "--stop-stage", 3)
    assert redone(shell(RECIPE, sounds, exp, "--folds", 1, "--nj", 2)) == []
    (tmp_path / "nn.conf").write_text("--hidden=30\n")
    (tmp_path / "cnn.conf").write_text("--channels=3,3\n")
    model = (exp / "nn/fold1/final.mdl").read_bytes()
    result = shell(RECIPE, sounds, exp, "--folds", 1, "--conf", tmp_path)
    assert redone(result) == ["nnet-train", "nnet-forward", "score", "calibrate"]
    assert "cnn.conf changes nothing for nn" in result.stderr
    assert "nn.conf changes nothing" not in result.stderr.replace("cnn.conf", "")
    assert model in [path.read_bytes() for path in exp.glob("earlier/*/nn/fold1/final.mdl")]
    assert "calibration" in read_model(exp / "classifier.mdl").last.history
    assert results(exp)["nn"]["folds"]["1"]["options"]["nnet-train nn/foldF/final.mdl"]["--hidden"] == "30"
    assert list(results(exp)["nn"]["folds"]) == ["1"]
    assert "nn/fold2" in (exp / "RESULTS.md").read_text()
    (sounds / "bird/001.wav").unlink()
    assert redone(shell(RECIPE, sounds, exp, "--stop-stage", 0)) == ["prepare-data"]


def test_folds_started_at_once_and_killed_at_random_give_the_same_results(corpus, finished, tmp_path):
    def start(fold):
        command = ["bash", "-c", RECIPE, "bash", corpus / "sounds", tmp_path, "--folds", fold]
        return subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, start_new_session=True)

    moments = random.Random(0)
    for _ in range(3):
        runs = [start(fold) for fold in "12"]
        time.sleep(moments.uniform(0.3, 2.5))
        for run in runs:
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
    assert [run.wait() for run in [start(fold) for fold in "12"]] == [0, 0]
    assert results(tmp_path) == results(finished)
    assert_same(*(read_model(exp / "nn/fold2/final.mdl").last.arrays for exp in (tmp_path, finished)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--systems", "nn,x"), "no system 'x'"),
        (("--folds", "9"), "no fold 9"),
        (("--tables",), "no option"),
        (("--stage", "a[$(id)]"), "whole number"),
        (("--exp",), "needs a value"),
    ],
)
def test_bad_options(corpus, tmp_path, options, cause):
    assert cause in shell(RECIPE, corpus / "sounds", tmp_path, *options, status=1).stderr


@pytest.mark.parametrize("name", ["cnn_plus.conf", "NN.conf", "nn.conf.txt", "nn.cfg", "nn", "options.txt"])
def test_a_misnamed_option_file_is_refused(corpus, tmp_path, name):
    (tmp_path / name).write_text("--hidden=3\n")
    for harmless in ("README.md", "notes.txt", "nn.conf~"):
        (tmp_path / harmless).write_text("some words\n")
    message = shell(RECIPE, corpus / "sounds", tmp_path / "exp", "--conf", tmp_path, status=1).stderr
    assert f"/{name}: no stage reads" in message
    assert not (tmp_path / "exp").exists()


def test_a_failing_stage_stops_the_recipe_and_names_its_log(corpus, tmp_path):
    sounds = shutil.copytree(corpus / "sounds", tmp_path / "sounds")
    (sounds / "bird/001.wav").write_bytes(b"RIFF")
    message = shell(RECIPE, sounds, tmp_path / "exp", status=1).stderr
    assert "bird/001.wav" in message
    assert "feats/log/mfcc.log" in message
    assert not (tmp_path / "exp/results.json").exists()
