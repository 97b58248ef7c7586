"""A small sed model of synthetic tones, through every interface."""

import json
import math

import numpy as np
import onnxruntime
import pytest
import soundfile

import aclib
from aclib.inference.options import DetectionOptions
from aclib.io.model import read_model
from aclib.steps.history import History
from aclib.steps.streaming import PAUSE
from tests.support.scenes import RATE, recording
from tests.support.stages import load, refused, run

SCENE = [(1.0, 1.25, "low"), (1.1, 1.35, "high"), (3.0, 3.25, "sweep"), (5.0, 5.25, "low")]
SAMPLES = recording(SCENE, 7, np.random.default_rng(9))


@pytest.fixture
def model(detector):
    return aclib.load(detector, "cpu")


def times(events):
    return [(event.onset, event.offset, event.label) for event in events]


@pytest.mark.parametrize("gain", [1, 1e-3])
def test_overlapping_events_are_found_at_any_level(model, gain):
    events = model.detect(gain * SAMPLES, RATE)
    assert [event.label for event in events] == [label for *_, label in SCENE]
    np.testing.assert_allclose([(e.onset, e.offset) for e in events], [event[:2] for event in SCENE], atol=0.13)


def test_silence_and_noise_hold_no_event_and_no_tag(model):
    noise = recording([], 5, np.random.default_rng(1))
    assert model.detect(noise, RATE) == model.detect(np.zeros(RATE), RATE) == model.detect(np.zeros(1), RATE) == []
    prediction = model.classify(noise, RATE)
    assert (prediction.label, prediction.tags, prediction.known) == ("none", (), False)
    assert model.detect(SAMPLES, RATE, silence=-10) == []
    assert times(model.detect(SAMPLES, RATE, silence=-80)) == times(model.detect(SAMPLES, RATE))


def test_classify_prints_every_tag(detector, tmp_path):
    soundfile.write(tmp_path / "a.wav", SAMPLES[: 2 * RATE], RATE)
    assert sorted(run("classify", detector, tmp_path / "a.wav").stdout.split()[1::2]) == ["high", "low"]
    assert sorted(json.loads(run("classify", "--json", detector, tmp_path / "a.wav").stdout)["tags"]) == ["high", "low"]


def test_live_input_gives_the_files_events_and_announces_each(model):
    pieces = np.split(SAMPLES, np.sort(np.random.default_rng(0).integers(len(SAMPLES), size=9)))
    blocks = [block for piece in pieces for block in (piece, PAUSE)]
    live = list(model.rule.detect(blocks, DetectionOptions(onsets=True), "-", live=True))
    expected = times(model.detect(SAMPLES, RATE))
    assert sorted(times(event for event in live if event.offset < math.inf)) == expected
    assert sorted((e.onset, e.label) for e in live if e.offset == math.inf) == [(a, label) for a, _, label in expected]


def test_stages_blocks_and_onnx_give_the_same_posteriors(detector, model, tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.wav", SAMPLES, RATE, "FLOAT")
    expected = model.posteriors(SAMPLES, RATE)
    run("extract-feats", "--like", detector, tmp_path / "a.wav", tmp_path / "a.h5")
    run("nnet-forward", detector, tmp_path / "a.h5", tmp_path / "b.h5")
    np.testing.assert_allclose(load(tmp_path / "b.h5")["a"], expected, atol=1e-4)
    monkeypatch.setattr("aclib.nnet.embedding.ROWS_PER_PASS", 7)
    monkeypatch.setattr("aclib.steps.step.BLOCK_VALUES", 3000)
    np.testing.assert_allclose(model.posteriors(SAMPLES, RATE), expected, atol=1e-4)

    run("export", detector, tmp_path / "a.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    np.testing.assert_allclose(session.run(None, {"waveform": SAMPLES})[0], expected, atol=1e-3)
    short = SAMPLES[16000:17000]
    np.testing.assert_allclose(session.run(None, {"waveform": short})[0], model.posteriors(short, RATE), atol=1e-3)
    metadata = session.get_modelmeta().custom_metadata_map
    decisions = History.of(read_model(detector).last).calibration.decisions
    assert json.loads(metadata["thresholds"]) == [decision.threshold for decision in decisions]
    assert float(metadata["frame_shift"]) == model.frame_shift


def test_calibration_can_aim_and_never_uses_training_data(detector, tmp_path):
    folder, out = detector.parent, tmp_path / "a.mdl"

    def thresholds(*aim):
        run("calibrate", *aim, "--fold", detector, folder / "test", folder / "logmel.h5", detector, out)
        return [decision.threshold for decision in History.of(read_model(out).last).calibration.decisions]

    assert thresholds("--false-alarms", 1e6) == thresholds("--precision", 0) == [0.1] * 3
    thresholds("--false-alarms", 0)
    truth = [line.split("\t") for line in (folder / "events.tsv").read_text().splitlines()]
    for name, path in (line.split(maxsplit=1) for line in (folder / "test/wav.scp").read_text().splitlines()):
        for event in aclib.load(out, "cpu").detect(path):
            marked = [row[1:3] for row in truth if row[0] == f"{name}.wav" and row[-1] == event.label]
            assert any(float(onset) < event.offset and event.onset < float(offset) for onset, offset in marked)
    assert "was trained on" in refused(
        "calibrate", "--fold", detector, folder / "train", folder / "logmel.h5", detector, out
    )
