"""The plus systems do not depend on the recording level or on quiet padding, and silence has no class."""

import json

import numpy as np
import pytest

import aclib
from aclib.corpus.synthetic import synthesize
from tests.support.media import decode
from tests.support.stages import ODD, run

RATE = 16000


@pytest.fixture(scope="module")
def frame_level(plus, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("relative")
    run("normalize-level", corpus / "logmel.h5", folder / "relative.h5")
    small = ("--pool", 9, "--hidden", 32, "--max-epochs", 6, "--learning-rate", 0.01)
    run("nnet-train", *small, folder / "relative.h5", corpus / "train/utt2label", folder / "a.mdl")
    return folder / "a.mdl"


def hiss(seconds, level):
    return level * np.random.default_rng(0).standard_normal(round(seconds * RATE), np.float32)


@pytest.mark.parametrize("kind", ["plus", "frame_level"])
@pytest.mark.parametrize("label", ["siren", "bird", "knocking"])
def test_a_clip_gets_one_answer_at_any_level_and_within_quiet(request, corpus, kind, label):
    model, samples = aclib.load(request.getfixturevalue(kind), "cpu"), decode(corpus / f"sounds/{label}/001.wav")
    plain = model.classify(samples, RATE)
    assert plain.label == label
    assert model.classify(samples / 100, RATE).probabilities == pytest.approx(plain.probabilities, abs=0.01)
    for quiet in (np.zeros(5 * RATE, np.float32), hiss(5, 1e-4)):
        assert model.classify(np.concatenate([samples, quiet]), RATE).label == label
        assert model.classify(np.concatenate([quiet, samples]), RATE).label == label


def test_silence_gets_no_class_from_any_model(plus, hierarchy):
    dither = np.random.default_rng(0).integers(-1, 2, RATE).astype(np.int16)
    for path in (plus, hierarchy / "dnn.mdl"):
        for samples in (np.zeros(5 * RATE), np.full(RATE, 0.1), dither):
            prediction = aclib.load(path, "cpu").classify(samples, RATE)
            assert (prediction.label, prediction.probability, prediction.known) == ("silence", 0, False)
    file = ODD / "audio/silence.wav"
    assert run("classify", "--top", 3, plus, file).stdout == f"{file}\tsilence\t0.0000\n"
    assert json.loads(run("classify", "--json", "--unknown", "?", plus, file).stdout)["label"] == "?"


def test_faint_calls_are_found_and_the_hiss_around_them_is_not(plus):
    model, scene = aclib.load(plus, "cpu"), hiss(8, 5e-5)  # -86 dB
    call = synthesize("siren", 1.5, np.random.default_rng(1))
    scene[3 * RATE :][: len(call)] += 5e-4 * call / call.std()  # -66 dB
    (event,) = model.detect(scene, RATE, threshold=0.3, familiarity=-9)
    assert (event.label, event.onset, event.offset) == ("siren", pytest.approx(3, abs=0.1), pytest.approx(4.5, abs=0.1))
    assert model.detect(scene, RATE, silence=-60) == []
    assert model.detect(hiss(8, 5e-4), RATE, threshold=0, familiarity=-9) == []
