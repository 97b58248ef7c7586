"""What `detect` prints, as independent readers and `score-events` see it."""

import csv
import io
import json
import math
import os

import numpy as np
import pytest
import soundfile

import aclib
from aclib.core.events import Event
from aclib.corpus.synthetic import synthesize
from aclib.inference.event_formats import FORMATS, Recording
from tests.support.scenes import recording
from tests.support.stages import refused, run, shell

ENDINGS = {"tsv": "tsv", "csv": "csv", "audacity": "txt", "raven": "txt", "jsonl": "jsonl"}
# The second file is empty, and the third has half the model's rate.
FILES = {"20241231_235958.wav": (16000, 7.25), "20250101_000100.wav": (16000, 1.5), "20250101_000200.wav": (8000, 7)}


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("card"), np.random.default_rng(5)
    for name, (rate, seconds) in FILES.items():
        samples = np.zeros(round(seconds * 16000))
        if seconds > 2:
            samples[16000:40000] = synthesize("siren", 1.5, random)
            samples[64000:96000] = synthesize("knocking", 2, random)
        soundfile.write(folder / name, samples[:: 16000 // rate], rate)
    return folder


@pytest.fixture(scope="module")
def events(plus, card):
    found = {name: aclib.load(plus, "cpu").detect(card / name) for name in FILES}
    assert [len(own) > 1 for own in found.values()] == [True, False, True]
    return found


def f1_against(rows, estimate, tmp_path):
    """With a collar that forgives nothing but the rounding."""
    with (tmp_path / "true.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "onset", "offset", "label"), *rows])
    strict = ("--collar", 0.001, "--offset-share", 0)
    return json.loads(run("score-events", "--json", *strict, tmp_path / "true.csv", estimate).stdout)["event_based"][
        "f1"
    ]


@pytest.mark.parametrize("form", ENDINGS)
@pytest.mark.parametrize("dates", [(), ("--date-time",)])
def test_every_format_comes_back_through_score_events(plus, card, events, tmp_path, form, dates):
    names = list(FILES)[:1] if form == "audacity" else list(FILES)
    command = ("detect", "--format", form, *dates, plus, *(card / name for name in names))
    if form == "audacity" and dates:
        assert "no column for --date-time" in refused(*command)
        return
    (found := tmp_path / f"found.{ENDINGS[form]}").write_text(run(*command).stdout)
    rows = [(name, event.onset, event.offset, event.label) for name in names for event in events[name]]
    assert f1_against(rows, found, tmp_path) == 100


def test_crowsetta_reads_raven_tables_and_audacity_labels(plus, card, events, tmp_path):
    import crowsetta

    first, _, last = events.values()
    (tmp_path / "raven.txt").write_text(run("detect", "--format", "raven", plus, card).stdout)
    table = crowsetta.formats.bbox.Raven.from_file(tmp_path / "raven.txt")
    boxes = [(box.onset, box.offset, box.low_freq, box.high_freq) for box in table.to_bbox()]
    expected = [(e.onset, e.offset, 0, 8000) for e in first] + [
        (e.onset + 8.75, e.offset + 8.75, 0, 4000) for e in last
    ]
    np.testing.assert_allclose(boxes, expected, atol=1e-3)
    assert [box.label for box in table.to_bbox()] == [event.label for event in first + last]
    assert list(table.df["Selection"]) == list(range(1, len(boxes) + 1))
    np.testing.assert_allclose(table.df["Confidence"], [event.probability for event in first + last], atol=1e-4)

    (tmp_path / "track.txt").write_text(run("detect", "--format", "audacity", plus, card / min(FILES)).stdout)
    track = crowsetta.formats.seq.AudSeq.from_file(tmp_path / "track.txt")
    np.testing.assert_allclose(
        np.c_[track.start_times, track.end_times], np.array(expected)[: len(first), :2], atol=1e-3
    )
    assert list(track.labels) == [event.label for event in first]


def test_dates_follow_the_recorders_clock_past_midnight(plus, card, events):
    rows = list(csv.DictReader(io.StringIO(run("detect", "--format", "csv", "--date-time", plus, card).stdout)))
    assert list(rows[0]) == ["filename", "onset", "offset", "event_label", "confidence", "date_time"]
    onsets = [event.onset for event in events[min(FILES)]]
    assert rows[0]["date_time"] == f"2024-12-31T23:59:{58 + onsets[0]:06.3f}"
    assert rows[1]["date_time"] == f"2025-01-01T00:00:{onsets[1] - 2:06.3f}"
    assert run("detect", "--format", "dcase", plus, card).stdout == run("detect", plus, card).stdout


def test_what_cannot_be_printed_is_refused_before_any_work(plus, card, tmp_path):
    (tmp_path / "undated.wav").symlink_to(card / min(FILES))
    message = refused("detect", "--date-time", plus, card, tmp_path / "undated.wav")
    assert message.count("\n") == 1
    assert "undated.wav: no metadata says when" in message
    assert "No such file" in refused("detect", "--date-time", plus, tmp_path / "missing.wav")
    assert "does not say when it began" in shell('detect --date-time "$1" - </dev/null', plus, status=1).stderr
    os.mkfifo(tmp_path / "pipe.wav")
    assert "cannot be pipes" in refused("detect", "--format", "raven", plus, tmp_path / "pipe.wav", card)
    assert "for a live stream" in refused("detect", "--onsets", plus, card)
    for form in ("audacity", "raven"):
        assert "without its end" in refused("detect", "--onsets", "--format", form, plus, "-")


@pytest.mark.parametrize("form", ["tsv", "csv", "raven"])
def test_names_stay_text_and_come_back(tmp_path, form):
    labels = ["=1+1", "@dog", 'a "b" c', '"quoted"', "Chirp, tweet"]
    found = [Event(number, number + 0.5, label) for number, label in enumerate(labels)]
    text = FORMATS[form]().text([(Recording("=a,b.wav"), found)])
    rows = list(csv.reader(io.StringIO(text), delimiter="," if form == "csv" else "\t"))
    assert len({len(row) for row in rows}) == 1
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "@"))]
    (path := tmp_path / f"found.{ENDINGS[form]}").write_text(text)
    assert f1_against([("=a,b.wav", e.onset, e.offset, e.label) for e in found], path, tmp_path) == 100


def test_a_live_event_is_announced_and_then_printed_whole(detector, tmp_path):
    samples = recording([(0.5, 1.5, "low"), (2.5, 3.5, "high")], 5, np.random.default_rng(0))
    soundfile.write(tmp_path / "live.wav", samples, 16000)
    lines = shell('cat "$2" | detect --format csv --onsets "$1" -', detector, tmp_path / "live.wav").stdout.splitlines()
    begun = [line.split(",")[1:4] for line in lines[1:] if ",," in line]
    ended = [line.split(",")[1:4] for line in lines[1:] if ",," not in line]
    whole = [line.split("\t")[1:] for line in run("detect", detector, tmp_path / "live.wav").stdout.splitlines()[1:]]
    assert len(whole) >= 2
    assert sorted(ended) == sorted(whole)
    assert sorted(begun) == sorted([onset, "", label] for onset, _, label in whole)


def test_an_event_that_has_not_ended_has_no_offset():
    lines = {name: FORMATS[name]().line(Recording("-"), Event(1.5, math.inf, "owl", 0.9)) for name in ENDINGS}
    assert (lines["tsv"], lines["csv"]) == ("-\t1.500\t\towl\n", "-,1.500,,owl,0.9000\n")
    assert json.loads(lines["jsonl"])["offset"] is None
