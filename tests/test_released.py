"""Files that each released format version wrote, from synthetic sounds, with that release's answers."""

import json

import h5py
import numpy as np
import pytest

import aclib
from tests.support.stages import ODD, ROOT, load, run

VERSIONS = sorted((ROOT / "tests/released").iterdir())
CLIP = ODD / "audio/clip.wav"


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_old_models_and_archives_give_the_same_answers(folder, tmp_path):
    for name, line in zip(("mlp", "cnn", "gmm"), (folder / "expected.jsonl").read_text().splitlines(), strict=True):
        with h5py.File(folder / f"{name}.mdl") as file:
            assert f"v{file.attrs['version']}" == folder.name
        model, expected = aclib.load(folder / f"{name}.mdl", "cpu"), json.loads(line)["top"]
        assert model.classify(CLIP).probabilities == pytest.approx(
            {e["label"]: e["probability"] for e in expected}, abs=1e-3
        )
        assert model.detect(CLIP, threshold=0, familiarity=-999)
    run("nnet-forward", folder / "mlp.mdl", folder / "mfcc.h5", tmp_path / "a.h5")
    np.testing.assert_allclose(
        load(tmp_path / "a.h5")["clip"], aclib.load(folder / "mlp.mdl", "cpu").posteriors(CLIP), atol=1e-3
    )
