"""Files that each released format version wrote, from synthetic sounds, with the answers of release 0.3.0."""

import json

import h5py
import numpy as np
import pytest

import aclib
from tests.support.stages import ODD, ROOT, load, run

RELEASED = ROOT / "tests/released"
CLIP, SCENE = ODD / "audio/clip.wav", RELEASED / "scene.flac"
ANSWERS = {
    f"{file.parent.name}/{name}": answers
    for file in sorted(RELEASED.glob("*/expected.json"))
    for name, answers in json.loads(file.read_text()).items()
}


@pytest.mark.parametrize("name", ANSWERS)
def test_an_old_model_gives_the_same_answers(name):
    with h5py.File(RELEASED / name) as file:
        assert name.startswith(f"v{file.attrs['version']}/")
    model, expected = aclib.load(RELEASED / name, "cpu"), ANSWERS[name]
    prediction = model.classify(CLIP)
    assert prediction.probabilities == pytest.approx(expected["probabilities"], abs=1e-3)
    assert prediction.familiarity == pytest.approx(expected["familiarity"], rel=1e-3, abs=1e-3)
    assert prediction.known == expected["known"]
    for key, options in (("events", {}), ("all_events", {"threshold": 0, "familiarity": -999})):
        events = model.detect(SCENE, silence=-60, **options)
        assert [[e.onset, e.offset, e.label] for e in events] == [event[:3] for event in expected[key]]
        assert [e.probability for e in events] == pytest.approx([event[3] for event in expected[key]], abs=1e-3)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_old_archive_suits_its_model(version, tmp_path):
    model = RELEASED / version / "mlp.mdl"
    run("nnet-forward", model, RELEASED / version / "mfcc.h5", tmp_path / "a.h5")
    np.testing.assert_allclose(load(tmp_path / "a.h5")["clip"], aclib.load(model, "cpu").posteriors(CLIP), atol=1e-3)


@pytest.mark.parametrize(
    ("model", "archive"), [("hdnn-plus.mdl", "segments.h5"), ("hdnn-plus.mdl", "first-net.h5"), ("rbm.mdl", None)]
)
def test_old_segments_network_outputs_and_rbms(model, archive, tmp_path):
    folder = RELEASED / "v2"
    run("extract-feats", CLIP, tmp_path / "new.h5")
    run("nnet-forward", folder / model, folder / archive if archive else tmp_path / "new.h5", tmp_path / "a.h5")
    found = load(tmp_path / "a.h5")
    for key, mean in json.loads((folder / "mean-outputs.json").read_text())[model].items():
        np.testing.assert_allclose(found[key].mean(axis=0), mean, atol=1e-4)


def test_an_old_model_starts_a_new_training(corpus, tmp_path):
    arguments = ("--init", RELEASED / "v2/rbm.mdl", "--valid", "none", "--learning-rate", 0.01, "--max-epochs", 3)
    run("nnet-train", *arguments, corpus / "mfcc.h5", corpus / "train/utt2label", tmp_path / "a.mdl")
    assert aclib.load(tmp_path / "a.mdl", "cpu").classify(corpus / "sounds/siren/001.wav").label == "siren"
