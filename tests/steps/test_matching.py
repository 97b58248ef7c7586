import pytest

import aclib
from tests.support.stages import blobs, load, refused, run


def test_outside_features_with_another_frame_shift_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrices = load(blobs(tmp_path)[0])
    for milliseconds in (10, 20, 40):
        aclib.write_archive(f"{milliseconds}.h5", matrices, frame_shift=milliseconds / 1000)
    run("nnet-train", "--hidden", 8, "--max-epochs", 3, "--learning-rate", 0.01, "20.h5", "blobs.labels", "a.mdl")
    run("nnet-forward", "a.mdl", "20.h5", "out.h5")
    for trust in ((), ("--trust-features",)):
        assert "40 ms apart, but the model's were 20" in refused("nnet-forward", *trust, "a.mdl", "40.h5", "out.h5")
    run("convert-feats", "20.h5", "ark:20.ark")
    assert "default of a Kaldi table" in refused("nnet-forward", "a.mdl", "ark:20.ark", "out.h5")
    run("nnet-forward", "--trust-features", "a.mdl", "ark:20.ark", "tsv:out.tsv")
    assert float((tmp_path / "out.tsv").read_text().splitlines()[2].split("\t")[1]) == pytest.approx(0.02)


def test_trusted_features_must_have_the_front_ends_frame_shift(hierarchy, tmp_path):
    aclib.write_archive(tmp_path / "a.h5", load(hierarchy / "mfcc.h5"), frame_shift=0.02)
    arguments = ("--trust-features", hierarchy / "dnn.mdl", tmp_path / "a.h5", tmp_path / "out.h5")
    assert "20 ms apart, but the model's were 10" in refused("nnet-forward", *arguments)
