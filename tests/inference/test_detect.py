"""`detect` on a synthetic scene, from files and from live streams."""

import json
import os
import select
import subprocess
import threading
from dataclasses import asdict

import numpy as np
import pytest
import soundfile

import aclib
from aclib.corpus.synthetic import synthesize
from aclib.inference.options import DetectionOptions
from aclib.io.audio import follow_audio
from aclib.io.audio.live import Pcm
from aclib.steps.streaming import PAUSE
from tests.support.media import decode
from tests.support.stages import ENVIRONMENT, ODD, refused, run, shell

SCENE = [(1.0, 3.0, "siren"), (5.5, 7.0, "bird"), (9.0, 12.0, "rain")]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    random, samples = np.random.default_rng(5), np.zeros(15 * 16000)
    for onset, offset, label in SCENE:
        samples[int(onset * 16000) : int(offset * 16000)] = synthesize(label, offset - onset, random)
    path = tmp_path_factory.mktemp("scene") / "scene.wav"
    soundfile.write(path, samples, 16000)
    return path


@pytest.fixture(scope="module")
def models(hierarchy, plus, tmp_path_factory):
    folder, labels, mfcc = tmp_path_factory.mktemp("models"), hierarchy / "train/utt2label", hierarchy / "mfcc.h5"
    run("gmm-ubm-train", "--components", 8, "--keys", labels, mfcc, folder / "ubm.mdl")
    run("gmm-ubm-adapt", folder / "ubm.mdl", mfcc, labels, folder / "gmm.mdl")
    run("normalize-feats", mfcc, folder / "cmvn.h5")
    run(
        "nnet-train",
        "--hidden",
        32,
        "--pool",
        9,
        "--max-epochs",
        5,
        "--learning-rate",
        0.01,
        folder / "cmvn.h5",
        labels,
        folder / "cmvn.mdl",
    )
    return {"plus": plus, "hdnn": hierarchy / "hdnn.mdl", "gmm": folder / "gmm.mdl", "cmvn": folder / "cmvn.mdl"}


def test_the_scenes_events_in_every_format(plus, scene, tmp_path):
    events = aclib.load(plus, "cpu").detect(scene)
    assert [event.label for event in events] == [label for *_, label in SCENE]
    np.testing.assert_allclose([(e.onset, e.offset) for e in events], [times[:2] for times in SCENE], atol=0.1)
    lines = [f"{e.onset:.3f}\t{e.offset:.3f}\t{e.label}" for e in events]
    assert run("detect", "--format", "audacity", plus, scene).stdout.splitlines() == lines
    table = run("detect", plus, scene, ODD / "audio/silence.wav").stdout
    assert table.splitlines() == ["filename\tonset\toffset\tevent_label", *(f"{scene}\t{line}" for line in lines)]
    first = json.loads(run("detect", "--format", "jsonl", plus, scene).stdout.splitlines()[0])
    assert list(first.values()) == pytest.approx([str(scene), *asdict(events[0]).values()], abs=1e-4)
    (tmp_path / "found.tsv").write_text(table)
    (tmp_path / "true.tsv").write_text("".join(f"scene.wav\t{a}\t{b}\t{label}\n" for a, b, label in SCENE))
    assert (
        json.loads(run("score-events", "--json", tmp_path / "true.tsv", tmp_path / "found.tsv").stdout)["event_based"][
            "f1"
        ]
        == 100
    )
    run("plot", "timeline", plus, scene, tmp_path / "a.svg")
    assert "<!-- siren -->" in (tmp_path / "a.svg").read_text()


def test_a_sound_unlike_any_class_is_rejected(plus, corpus):
    model, engines = aclib.load(plus, "cpu"), sorted(corpus.glob("sounds/engine/*.wav"))
    likeness = [
        [model.classify(file).familiarity for file in files] for files in (engines, corpus.glob("sounds/siren/*"))
    ]
    assert np.median(likeness[0]) < np.quantile(likeness[1], 0.25)
    strangest = engines[np.argmin(likeness[0])]
    assert model.detect(strangest) == []
    assert model.detect(strangest, familiarity=-1, threshold=0)
    assert run("classify", "--unknown", "?", plus, strangest).stdout.split("\t")[1] == "?"


@pytest.mark.parametrize("kind", ["plus", "hdnn", "gmm", "cmvn"])
def test_every_kind_of_model_gives_the_same_bits_however_the_samples_arrive(models, scene, kind):
    model, samples = aclib.load(models[kind], "cpu"), decode(scene)
    evidence, _ = model.rule.detector(DetectionOptions())
    pieces = np.split(samples, np.sort(np.random.default_rng(0).integers(len(samples), size=12)))
    whole, live = (
        np.concatenate(list(filter(len, evidence.rows(blocks))))
        for blocks in ([samples], [block for piece in pieces for block in (piece, PAUSE)])
    )
    np.testing.assert_array_equal(live, whole)
    assert len(whole) == pytest.approx(15 / model.frame_shift, abs=3)
    events = model.detect(scene, threshold=0, familiarity=-99)
    assert sum(e.offset - e.onset for e in events) == pytest.approx(6.5, abs=0.8)
    assert model.detect(np.zeros(1), 16000) == model.detect(np.zeros(40000), 16000) == []


def test_a_live_event_is_printed_before_the_stream_ends(plus, scene):
    raw = soundfile.read(scene, dtype="int16")[0].tobytes()
    command = ["detect", "--rate", "16000", "--format", "audacity", plus, "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ENVIRONMENT, bufsize=0
    ) as process:
        process.stdin.write(raw[: 5 * 32000])
        assert select.select([process.stdout], [], [], 120)[0]
        first = process.stdout.readline()
        rest, _ = process.communicate(raw[5 * 32000 :])
    assert (first + rest).decode() == run("detect", "--format", "audacity", plus, scene).stdout


def streamed(content, raw=None):
    reader, writer = os.pipe()

    def write():
        with open(writer, "wb", buffering=0) as pipe:
            for first in range(0, len(content), 997):
                pipe.write(content[first : first + 997])

    threading.Thread(target=write, daemon=True).start()
    with open(reader, "rb") as pipe:
        try:
            return np.concatenate(list(follow_audio(reader, 16000, raw)))
        finally:
            pipe.read()


@pytest.mark.parametrize("file", sorted((ODD / "audio").iterdir()), ids=lambda file: file.name)
def test_a_stream_gives_the_samples_of_its_file(file, monkeypatch):
    monkeypatch.setattr("aclib.io.audio.live.PAUSE_SECONDS", 0)
    np.testing.assert_array_equal(streamed(file.read_bytes()), decode(file))


@pytest.mark.parametrize(("subtype", "channels"), [("PCM_24", 2), ("FLOAT", 1), ("PCM_U8", 1)])
def test_raw_samples_and_odd_sizes(tmp_path, subtype, channels):
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, (50_001, channels))
    for name in ("a.wav", "a.raw"):
        soundfile.write(tmp_path / name, samples, 22050, subtype)
    wav, expected = (tmp_path / "a.wav").read_bytes(), decode(tmp_path / "a.wav")
    size = wav.index(b"data") + 4
    np.testing.assert_array_equal(streamed((tmp_path / "a.raw").read_bytes(), Pcm(22050, channels, subtype)), expected)
    np.testing.assert_array_equal(streamed(wav + b"LIST\4\0\0\0INFO"), expected)
    np.testing.assert_array_equal(streamed(wav[:size] + bytes(4) + wav[size + 4 :])[:30000], expected[:30000])
    for content, raw, cause in (
        (wav[:-99], None, "truncated"),
        (wav * 2, None, "joined"),
        (wav, Pcm(8000), "--rate"),
        (b"", None, "empty"),
    ):
        with pytest.raises(aclib.AclibError, match=cause):
            streamed(content, raw)


def test_bad_input_prints_no_events(plus, scene, tmp_path):
    (tmp_path / "cut.wav").write_bytes(scene.read_bytes()[:-5000])
    assert "cut.wav: truncated" in refused("detect", plus, scene, tmp_path / "cut.wav")
    assert "one recording" in refused("detect", "--format", "audacity", plus, scene, scene)
    assert "own rate" in refused("detect", "--rate", 8000, plus, scene)
    assert "within 0 to 60" in refused("detect", "--smoothing", 1e9, plus, scene)
    assert "counts as silence" in run("detect", "--silence", -1, plus, scene).stderr
    assert shell('echo nonsense | detect "$1" -', plus, status=1).stdout == ""


def test_frame_scores_are_those_of_the_forward_pass_up_to_the_edges(hierarchy):
    model, file = aclib.load(hierarchy / "hdnn.mdl", "cpu"), hierarchy / "sounds/siren/001.wav"
    np.testing.assert_allclose(model.timeline(file, smoothing=0)[0], model.posteriors(file), atol=1e-5)
