import json

import numpy as np
import onnx
import onnxruntime
import pytest

from aclib.features.deltas import Deltas
from aclib.features.frontend import FrontEndOptions
from aclib.features.level import LevelOptions, NormalizeLevel
from aclib.features.logmel import LogMel
from aclib.features.normalize import NormalizeUtterance
from aclib.features.pooling import PoolStats
from aclib.features.splice import SpliceDct
from aclib.io.model import read_model, write_model
from aclib.nnet.step import record_of
from aclib.steps.history import History
from tests.support.media import decode, write_wav
from tests.support.networks import CLASSES, Shape, random_network
from tests.support.stages import ODD, load, refused, run


def assert_exports_alike(model, files, folder, kind="mfcc"):
    run("export", model, folder / "a.onnx")
    onnx.checker.check_model(folder / "a.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "a.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert (json.loads(metadata["classes"]), metadata["sample_rate"]) == (
        read_model(model).last.options["classes"],
        "16000",
    )
    for file in [*files, ODD / "audio/silence.wav", write_wav(folder / "short.wav", 0.005)]:
        run("extract-feats", "--type", kind, file, folder / "feats.h5")
        run("nnet-forward", model, folder / "feats.h5", folder / "out.h5")
        (expected,) = load(folder / "out.h5").values()
        np.testing.assert_allclose(session.run(None, {"waveform": decode(file)})[0], expected, atol=1e-3, rtol=0)


def test_the_hierarchy(hierarchy, tmp_path):
    assert_exports_alike(hierarchy / "hdnn.mdl", sorted(hierarchy.glob("sounds/*/001.wav")), tmp_path)
    assert "no classes" in refused("export", hierarchy / "rbm.mdl", tmp_path / "a.onnx")


@pytest.mark.parametrize(
    ("steps", "shape"),
    [
        ([], Shape((), "relu", CLASSES, channels=(8, 16), clip_frames=40, centroid_loss="l2")),
        ([], Shape((9,), "relu", CLASSES, (8, 8, 8), 5, embedding=2, centroid_loss="l2", centroids_only=True)),
        ([], Shape((), "relu", CLASSES, (8, 8, 8), 16, peaks=True, silence=-5.0)),
        ([], Shape((), "relu", CLASSES, (8, 8, 8), 16, peaks=True, log_offset=1e-10)),
        ([NormalizeLevel.of(60, LevelOptions(1e-10, before=21, after=6))], Shape((), "relu", CLASSES)),
        ([PoolStats.create(60, 9, True), PoolStats.create(419, 3)], Shape((), "relu", CLASSES)),
        (
            [NormalizeUtterance.create(60), Deltas.create(60), SpliceDct.create(180, 3, 0)],
            Shape((9,), "sigmoid", CLASSES, centroid_loss="inner", centroids_only=True),
        ),
    ],
)
def test_every_other_step(corpus, cpu, tmp_path, steps, shape):
    records = [step.record for step in (LogMel.create(FrontEndOptions()), *steps)]
    network, _ = random_network(cpu, records[-1].output_width, shape)
    write_model(tmp_path / "a.mdl", [*records, record_of(network, History()).tempered(1.5)])
    assert_exports_alike(tmp_path / "a.mdl", [corpus / "sounds/bird/001.wav"], tmp_path, "logmel")
