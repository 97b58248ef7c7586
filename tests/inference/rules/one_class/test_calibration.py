import numpy as np
import pytest
from scipy.special import softmax

import aclib
from aclib.inference.rules.one_class.calibration import Answer, calibrated
from aclib.io.model import read_model
from aclib.io.records import StepRecord
from aclib.steps.history import History
from tests.support.stages import load, refused, run

RECORD = StepRecord("network", 1, 4, {})


@pytest.mark.parametrize("temperature", [0.4, 3.0])
def test_the_temperature_that_drew_the_labels_is_found(temperature):
    random = np.random.default_rng(0)
    logits = 2 * random.normal(size=(3000, 4))
    answers = [Answer(temperature * row, random.uniform(0.5, 1), random.choice(4, p=softmax(row))) for row in logits]
    record = calibrated(RECORD, answers)
    assert record.options["temperature"] == pytest.approx(temperature, rel=0.08)
    assert History.of(record).calibration.familiarity == pytest.approx(0.9 * 0.55, abs=0.02)


def test_a_few_clips_without_a_mistake_do_not_make_it_certain():
    scores = np.array([2.0, 0, 0, 0])
    record = calibrated(RECORD, [Answer(scores, 0.99, 0)] * 8)
    assert softmax(scores / record.options["temperature"])[0] == pytest.approx(0.925, abs=0.01)
    assert History.of(record).calibration.familiarity == 0.7


def test_every_interface_gives_the_calibrated_probability(hierarchy, tmp_path):
    model, feats, out = hierarchy / "hdnn.mdl", hierarchy / "mfcc.h5", tmp_path / "a.mdl"
    assert "was trained on" in refused("calibrate", "--fold", model, hierarchy / "train/utt2label", feats, model, out)
    assert "other steps" in refused(
        "calibrate", "--fold", hierarchy / "dnn.mdl", hierarchy / "test/utt2label", feats, model, out
    )
    run("calibrate", "--fold", model, hierarchy / "test/utt2label", feats, model, out)
    temperature, file = read_model(out).last.options["temperature"], hierarchy / "sounds/rain/002.wav"
    logs = []
    for path in (model, out):
        run("nnet-forward", "--output", "log-posteriors", path, feats, tmp_path / "a.h5")
        logs.append(load(tmp_path / "a.h5")["rain-002"].mean(axis=0))
    expected = softmax(logs[0] / temperature).max()
    assert temperature != 1
    assert [softmax(logs[1]).max(), aclib.load(out, "cpu").classify(file).probability] == pytest.approx(
        [expected] * 2, abs=1e-4
    )
