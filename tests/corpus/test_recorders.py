"""What extract-feats says and records of sample rates and bandwidths. The sounds are synthetic."""

import re

import pytest
import soundfile
import soxr

from aclib.io.model import read_model
from aclib.io.tables import read_table
from tests.support.media import noise
from tests.support.stages import assert_same, invoke, load, run, write_labels

WIDE, PHONE, PHONE_RESAMPLED, STUDIO = (16000, 16000), (8000, 8000), (8000, 16000), (48000, 48000)


def corpus_of(folder, **classes):
    """Each class lists its recordings, by the rates at which they were made and stored."""
    folder.mkdir()
    labels = {}
    for label, recordings in classes.items():
        for own_rate, stored_rate in recordings:
            key = f"{label}{len(labels):02}"
            samples = soxr.resample(noise(0.3, own_rate, seed=len(labels)), own_rate, stored_rate)
            soundfile.write(folder / f"{key}.wav", samples, stored_rate)
            labels[key] = label
    write_labels(folder / "wav.scp", {key: folder / f"{key}.wav" for key in labels})
    write_labels(folder / "utt2label", labels)
    return folder


@pytest.mark.parametrize(
    ("cats", "dogs", "expected"),
    [
        ([PHONE] * 3, [WIDE] * 3, "sample rate: up to 8,000 Hz in cat, but 16,000 Hz or more in dog"),
        ([STUDIO] * 9 + [WIDE], [WIDE] * 10, "sample rate: up to 16,000 Hz in dog, but 48,000 Hz or more in cat"),
        (
            [PHONE_RESAMPLED] * 4,
            [WIDE] * 20,
            "bandwidth: up to (3,[789]..|4,000) Hz in cat, but 8,000 Hz or more in dog",
        ),
        ([PHONE_RESAMPLED, WIDE] * 3, [WIDE, PHONE, WIDE] * 2, None),
        ([PHONE_RESAMPLED] * 3, [PHONE_RESAMPLED] * 3, None),
        ([PHONE], [WIDE] * 3, None),
    ],
)
def test_classes_that_were_recorded_differently_get_one_warning(tmp_path, cats, dogs, expected):
    messages = run("extract-feats", corpus_of(tmp_path / "data", cat=cats, dog=dogs), tmp_path / "a.h5").stderr
    assert messages.count("differ in") == bool(expected)
    assert not expected or re.search(f"the classes differ in {expected}", messages)


def test_a_cut_off_above_the_features_band_makes_no_difference(tmp_path):
    data = corpus_of(tmp_path / "data", cat=[PHONE_RESAMPLED] * 3, dog=[WIDE] * 3)
    assert "differ" not in run("extract-feats", "--high-freq", 3000, data, tmp_path / "a.h5").stderr
    assert read_table(str(tmp_path / "a.h5")).header.steps[0].history == {"bandwidth": 3000}


@pytest.mark.parametrize("lines", ["cat00 cat\n", "cat00\n"])
def test_incomplete_labels_do_not_stop_extraction(tmp_path, lines):
    data = corpus_of(tmp_path / "data", cat=[WIDE] * 2)
    (data / "utt2label").write_text(lines)
    run("extract-feats", data, tmp_path / "a.h5")
    assert list(load(tmp_path / "a.h5")) == ["cat00", "cat01"]


def test_archives_streams_and_models_record_the_bandwidth_of_the_whole_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = corpus_of(tmp_path / "data", cat=[PHONE] * 16, dog=[WIDE] * 24)
    run("extract-feats", data, "a.h5")
    monkeypatch.setattr("aclib.corpus.extraction.MOST_PILOT_BYTES_HELD", 5000)
    assert invoke("convert-feats", "-", "piped.h5", input=run("extract-feats", data, "-").stdout_bytes).exit_code == 0
    assert_same(load("piped.h5"), load("a.h5"))
    assert list(load("a.h5")) == [line.split()[0] for line in (data / "wav.scp").read_text().splitlines()]
    run("gmm-ubm-train", "--components", 2, "--passes", 1, "a.h5", "ubm.mdl")
    run("gmm-ubm-adapt", "ubm.mdl", "a.h5", data / "utt2label", "a.mdl")
    for steps in (read_table("a.h5").header.steps, read_table("piped.h5").header.steps, read_model("a.mdl").steps):
        assert steps[0].history == {"bandwidth": 8000}

    messages = run("extract-feats", "--like", "a.mdl", data / "cat00.wav", "phone.h5").stderr
    assert "nothing lies above 3.8 kHz, but the model learned from sound up to 8.0 kHz" in messages
    assert read_table("phone.h5").header.steps[0].history == {"bandwidth": pytest.approx(3800, rel=0.06)}
    run("gmm-llr", "a.mdl", "phone.h5", "scores.h5")
