import json
import shutil
import sys

import numpy as np
import pytest

from tests.support.media import write_wav
from tests.support.stages import ODD, ROOT, assert_same, load, refused, run, shell


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_pipes_files_and_the_model_alone_give_the_same_numbers(hierarchy, tmp_path):
    shutil.copy(hierarchy / "sounds/siren/001.wav", "a.wav")
    piped = shell(
        'extract-feats a.wav - | splice-dct - - | nnet-forward "$1/dnn.mdl" - - | sparse-splice - - '
        '| nnet-forward "$1/hdnn.mdl" - tsv:-',
        hierarchy,
    )
    header, *rows = (line.split("\t") for line in piped.stdout.splitlines())
    posteriors = np.float32([row[2:] for row in rows])
    for archive in ("sparse", "first", "spliced", "mfcc"):
        run("nnet-forward", hierarchy / "hdnn.mdl", hierarchy / f"{archive}.h5", "out.h5")
        np.testing.assert_array_equal(load("out.h5")["siren-001"], posteriors)

    shutil.copy(hierarchy / "hdnn.mdl", "alone.mdl")
    path, label, probability = run("classify", "alone.mdl", "a.wav").stdout.split("\t")
    evidence = np.exp(np.log(posteriors).mean(axis=0))
    assert (path, label) == ("a.wav", header[2 + evidence.argmax()])
    assert float(probability) == pytest.approx(evidence.max() / evidence.sum(), abs=1e-4)


def test_features_made_another_way_are_refused_with_the_difference(hierarchy):
    model, clip = hierarchy / "hdnn.mdl", ODD / "audio/clip.wav"
    run("extract-feats", "--sample-rate", 8000, clip, "8k.h5")
    assert "sample_rate=8000" in refused("nnet-forward", model, "8k.h5", "out.h5")
    run("normalize-feats", hierarchy / "mfcc.h5", "normal.h5")
    assert "is normalize, but the model's is splice-dct" in refused("nnet-forward", model, "normal.h5", "out.h5")
    run("nnet-forward", "--output", "log-posteriors", hierarchy / "dnn.mdl", hierarchy / "mfcc.h5", "log.h5")
    assert "output=log-posteriors" in refused("nnet-forward", model, "log.h5", "out.h5")
    assert "already" in refused("nnet-forward", hierarchy / "dnn.mdl", hierarchy / "first.h5", "out.h5")


def test_like_makes_the_features_that_a_model_starts_with(corpus, plus):
    run("extract-feats", "--like", plus, corpus / "data", "like.h5")
    assert_same(load("like.h5"), load(corpus / "logmel.h5"))
    run("nnet-forward", plus, "like.h5", "out.h5")
    assert "extract-feats --like" in refused("nnet-forward", plus, corpus / "mfcc.h5", "out.h5")
    assert "leave out --type" in refused("extract-feats", "--like", plus, "--type", "mfcc", corpus / "data", "b.h5")


def test_outside_features(hierarchy):
    model, test = hierarchy / "dnn.mdl", hierarchy / "test/utt2label"
    run("convert-feats", hierarchy / "mfcc.h5", "ark:t.ark")
    assert "--trust-features" in refused("nnet-forward", model, "ark:t.ark", "out.h5")
    run("nnet-forward", "--trust-features", model, "ark:t.ark", "ark:out.ark")
    assert_same(load("ark:out.ark"), load(hierarchy / "first.h5"))

    assert "--classes" in refused("score", "ark:out.ark", test)
    named = run("score", "--classes", "alarm,bird,engine,knocking,rain,siren", "ark:out.ark", test)
    assert named.stdout == run("score", hierarchy / "first.h5", test).stdout

    run("nnet-train", "--hidden", 16, "--max-epochs", 4, "ark:t.ark", hierarchy / "train/utt2label", "outside.mdl")
    run("nnet-forward", "outside.mdl", "ark:t.ark", "out.h5")
    assert "cannot take audio" in refused("classify", "outside.mdl", ODD / "audio/clip.wav")


def test_score_refuses_recordings_that_were_trained_on_under_any_name(hierarchy, tmp_path):
    trained = next(iter(json.loads(run("info", "--json", hierarchy / "dnn.mdl").stdout)["classes"]))
    assert "--allow-seen" in refused("score", hierarchy / "first.h5", hierarchy / "data/utt2label")
    run("score", "--allow-seen", hierarchy / "first.h5", hierarchy / "data/utt2label")
    shutil.copy((hierarchy / "train/wav.scp").read_text().split()[1], "renamed.wav")
    (tmp_path / "labels").write_text(f"renamed {trained}\n")
    run("extract-feats", "renamed.wav", "a.h5")
    run("nnet-forward", hierarchy / "hdnn.mdl", "a.h5", "b.h5")
    assert "renamed" in refused("score", "b.h5", "labels")


def test_the_shortest_clip_passes_through_every_model(hierarchy, tmp_path):
    run("extract-feats", "--type", "logmel", hierarchy / "data", "logmel.h5")
    run("normalize-feats", "logmel.h5", "normal.h5")
    options = ("--arch", "cnn", "--channels", "16,16", "--max-epochs", 8, "--batch-size", 8, "--learning-rate", 0.01)
    run("nnet-train", *options, "normal.h5", hierarchy / "train/utt2label", "cnn.mdl")
    clips = [write_wav(tmp_path / "a.wav", 1 / 192000, 192000), ODD / "audio/50ms_192k.wav", ODD / "audio/silence.wav"]
    for model in ("cnn.mdl", hierarchy / "hdnn.mdl"):
        lines = run("classify", model, *clips).stdout.splitlines()
        labels, probabilities = zip(*(line.split("\t")[1:] for line in lines), strict=True)
        assert [label == "silence" for label in labels] == [True, False, True]  # one sample makes no sound either
        assert 1 / 6 <= float(probabilities[1]) <= 1


def test_classify_lists_bad_files_and_prints_nothing_unless_told_to_skip(hierarchy):
    files = (hierarchy / "dnn.mdl", ODD / "broken/cut.wav", ODD / "audio/clip.wav", "touch ran |")
    assert "cut.wav: truncated" in refused("classify", *files)
    assert [line.split("\t")[0] for line in run("classify", "--skip-bad", *files).stdout.splitlines()] == [
        str(files[2])
    ]


def test_swapped_arguments_do_not_destroy_an_input(hierarchy, tmp_path):
    shutil.copy(hierarchy / "dnn.mdl", "a.mdl")
    before = write_wav(tmp_path / "b.wav").read_bytes()
    assert "inputs come first" in refused("extract-feats", ODD / "audio/clip.wav", "b.wav")
    assert "inputs come first" in refused("splice-dct", hierarchy / "mfcc.h5", "a.mdl")
    assert "inputs come first" in refused(
        "extract-feats", hierarchy / "data", shutil.copy(hierarchy / "data/utt2label", ".")
    )
    assert (tmp_path / "b.wav").read_bytes() == before


def test_info_lists_the_steps(hierarchy):
    text = run("info", hierarchy / "hdnn.mdl").stdout
    assert [line.split()[2] for line in text.splitlines() if line.startswith("step")] == [
        "mfcc,",
        "splice-dct,",
        "mlp,",
        "sparse-splice,",
        "mlp,",
    ]
    assert json.loads(run("info", "--json", hierarchy / "spliced.h5").stdout)["width"] == 462
    assert "seconds: 1.0" in run("info", ODD / "audio/clip.wav").stdout


def test_the_small_examples(corpus, tmp_path):
    loudest = shell('"$1"/egs/pipe_into_awk.sh "$2"', ROOT, ODD / "audio/late_audio.mp4").stdout
    assert 0.48 < float(loudest) < 1.5
    lines = shell('"$1" "$2"/egs/read_with_h5py.py "$3"', sys.executable, ROOT, corpus / "mfcc.h5").stdout.splitlines()
    assert [line.split("\t")[:2] for line in lines] == [[k, str(len(m))] for k, m in load(corpus / "mfcc.h5").items()]


def test_the_stages_by_hand_example(tmp_path):
    assert shell('"$1"/egs/stages_by_hand.sh work', ROOT).stdout.splitlines()[-1].split("\t")[1] == "siren"
