import json

import numpy as np
import pytest
import soundfile

import aclib
from tests.support.stages import ODD, assert_same, load, run


@pytest.fixture(scope="module")
def model(hierarchy):
    return aclib.load(hierarchy / "hdnn.mdl", device="cpu")


def test_the_api_gives_what_the_stages_give(model, hierarchy, tmp_path):
    file = hierarchy / "sounds/rain/002.wav"
    for output, found in (("posteriors", model.posteriors(file)), ("embeddings", model.embed(file))):
        run("nnet-forward", "--output", output, hierarchy / "hdnn.mdl", hierarchy / "mfcc.h5", tmp_path / "a.h5")
        np.testing.assert_allclose(found, load(tmp_path / "a.h5")["rain-002"], atol=1e-6)
    lines = run("classify", "--json", "--top", 2, hierarchy / "hdnn.mdl", file.parent).stdout.splitlines()
    prediction, printed = model.classify(file), json.loads(lines[1])
    assert (len(lines), printed["path"], printed["label"]) == (10, str(file), prediction.label)
    assert [tuple(entry.values()) for entry in printed["top"]] == list(prediction.probabilities.items())[:2]
    assert sorted(prediction.probabilities.values(), reverse=True) == list(prediction.probabilities.values())
    assert len(run("classify", "--top", 3, hierarchy / "hdnn.mdl", file).stdout.split("\t")) == 7


@pytest.mark.parametrize("dtype", ["float64", "int32"])
def test_an_array_gives_the_same_as_its_file(model, dtype):
    file = ODD / "audio/ext24_8k.wav"
    np.testing.assert_array_equal(model.posteriors(*soundfile.read(file, dtype=dtype)), model.posteriors(file))


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros(900), None, "needs its rate"),
        (np.zeros((2, 900)), 8000, "samples x channels"),
        (np.array([0.0, 9000.5, -300.0]), 8000, "divide them"),
        (np.array([0.0, 3.0, -2.0]), 8000, "divide them"),
        ([0.1] * 100_000, 8000, "^audio is one path or one NumPy array, not a list$"),
        (np.zeros(0), 8000, "no audio"),
        (np.full(9, np.nan), 8000, "non-finite"),
    ],
)
def test_bad_arrays(model, samples, rate, cause):
    with pytest.raises(aclib.AclibError, match=cause):
        model.classify(samples, rate)


def test_archives_round_trip(tmp_path):
    matrices = {"b": [[1, 2], [3, 4]], "a": [[5, 6]]}
    aclib.write_archive(tmp_path / "a.h5", matrices, columns=["x", "y"])
    assert_same(aclib.read_archive(tmp_path / "a.h5"), matrices)
    with pytest.raises(aclib.AclibError, match="frames x values"):
        aclib.write_archive(tmp_path / "a.h5", {"a": [1, 2]})


def test_clips_side_by_side_give_what_they_give_in_turn(plus, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("aclib.inference.forwarding.SHORT_FRAMES", 50)
    for threads in (1, 3):
        run("nnet-forward", "--nj", threads, plus, corpus / "logmel.h5", tmp_path / f"{threads}.h5")
    assert_same(load(tmp_path / "3.h5"), load(tmp_path / "1.h5"), 1e-6)
    assert len({run("classify", "--nj", threads, plus, corpus / "sounds").stdout for threads in (1, 3)}) == 1
