"""The settings of extract-feats that follow from the corpus, or from another file."""

from pathlib import Path

import pytest

from aclib.io.tables import read_table
from tests.support.corpora import prepared, write_file
from tests.support.media import write_wav
from tests.support.stages import assert_same, load, refused, run, save

AUTO = ("--type", "logmel", "--frame-shift", "auto")


def timed_corpus(lengths, *options):
    """A recording with events of these lengths, and one in which nothing happens."""
    for number, name in enumerate(("busy", "empty")):
        write_wav(Path(f"audio/{name}.wav"), 5, rate=16000, hertz=300 + number)
    rows = "".join(f"busy.wav,{start},{start + length},owl\n" for start, length in enumerate(lengths))
    table = write_file("events.csv", f"file,onset,offset,label\n{rows}empty.wav,,,\n")
    prepared("auto", "audio", "--annotations", table, *options)


def framing(*options):
    run("extract-feats", *AUTO, *options, "feats.h5")
    settings = read_table("feats.h5").header.steps[0].options
    return settings["frame_shift"], settings["frame_length"]


@pytest.mark.parametrize(
    ("lengths", "bands", "expected"),
    [
        ((0.01, 0.035, 0.2, 0.3, 0.9), 20, (80, 256)),  # 5 ms
        ((0.9, 0.9), 20, (320, 1024)),  # at most 20 ms
        ((0.001, 0.001), 10, (32, 64)),  # at least 2 ms
        ((0.001, 0.001), 64, (32, 256)),  # with 128 samples, the lowest bands would be empty
    ],
)
def test_the_frames_follow_from_the_short_events(lengths, bands, expected):
    timed_corpus(lengths)
    assert framing("--num-mel-bins", bands, "data") == expected


def test_frames_without_events_and_with_a_given_length():
    timed_corpus([0.9])
    assert framing("--sample-rate", 44100, "audio/busy.wav") == (441, 1024)
    assert framing("--frame-length", 25, "data") == (320, 400)
    assert "goes with --type logmel" in refused("extract-feats", "--frame-shift", "auto", "data", "feats.h5")
    assert "does not lie within" in refused("extract-feats", *AUTO, "--high-freq", 9000, "data", "feats.h5")


def test_whole_recordings_include_those_without_a_clip():
    timed_corpus([0.07, 0.07], "--no-background")
    assert "10 ms apart" in run("extract-feats", *AUTO, "--whole-recordings", "data", "whole.h5").stderr
    run("extract-feats", "--like", "whole.h5", "data/wav.scp", "listed.h5")
    assert list(load("whole.h5")) == ["busy", "empty"]
    assert_same(load("whole.h5"), load("listed.h5"))
    assert all(utterance.source.startswith("file-") for utterance in read_table("whole.h5").utterances)


def test_outside_features_cannot_be_imitated():
    write_wav(Path("a.wav"), 1)
    outside = save("outside.h5", {"a": [[1.0]]})
    assert "outside.h5: it holds outside features" in refused("extract-feats", "--like", outside, "a.wav", "feats.h5")
