"""`aclib score-detector`, against `detect` followed by `score-events`."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from aclib.corpus.synthetic import synthesize
from tests.support.stages import refused, run

EVENTS = [(1.0, 3.0, "siren"), (4.0, 5.5, "bird"), (7.0, 8.0, "engine")]  # the model `plus` knows no engine


def prepare(folder, rows, *options):
    (folder / "events.csv").write_text("file,onset,offset,label\n" + "".join(f"{row}\n" for row in rows))
    run("prepare-data", "auto", folder / "audio", folder / "data", "--annotations", folder / "events.csv", *options)
    return folder / "data"


@pytest.fixture
def scenes(tmp_path):
    random = np.random.default_rng(5)
    (tmp_path / "audio").mkdir()
    for number in range(4):
        samples = np.zeros(9 * 16000)
        for onset, offset, label in EVENTS:
            samples[int(onset * 16000) : int(offset * 16000)] = synthesize(label, offset - onset, random)
        soundfile.write(tmp_path / f"audio/{number}.wav", samples, 16000)
    return prepare(tmp_path, [f"{n}.wav,{on},{off},{label}" for n in range(4) for on, off, label in EVENTS])


def test_the_figures_are_those_of_detect_and_an_unknown_class_is_missed(plus, scenes, tmp_path):
    result = run("score-detector", "--json", plus, scenes)
    scores = json.loads(result.stdout)
    (tmp_path / "found.tsv").write_text(run("detect", plus, tmp_path / "audio").stdout)
    expected = json.loads(run("score-events", "--json", tmp_path / "events.csv", tmp_path / "found.tsv").stdout)
    assert scores["event_f1"] == pytest.approx(expected["event_based"]["f1"])
    assert scores["segment_f1"] == pytest.approx(expected["segment_based"]["f1"])
    assert scores["event_f1"] > 30
    assert scores["psds"] is not None
    assert (scores["per_class"]["engine"]["events"], scores["per_class"]["engine"]["event_f1"]) == (4, 0)
    assert "engine; they count as missed" in result.stderr
    assert run("score-detector", "--json", "--nj", 2, plus, scenes).stdout == result.stdout
    summary = run("score-detector", plus, scenes).stdout.splitlines()
    assert summary[1].split()[2:4] == [f"{scores[name]:.2f}" for name in ("segment_f1", "event_f1")]


def test_score_counts_the_events_of_an_unknown_class_as_mistakes(plus, scenes, tmp_path):
    events = prepare(tmp_path, [f"0.wav,{on},{off},{label}" for on, off, label in EVENTS], "--no-background")
    run("extract-feats", "--like", plus, events, tmp_path / "feats.h5")
    run("nnet-forward", plus, tmp_path / "feats.h5", tmp_path / "scores.h5")
    scores = json.loads(run("score", "--json", tmp_path / "scores.h5", events).stdout)
    assert (scores["clips"], scores["per_class"]["engine"]["clip_accuracy"]) == (3, 0)


def test_clips_without_times_get_no_f1(plus, corpus):
    scores = json.loads(run("score-detector", "--json", plus, corpus / "test").stdout)
    assert {"map", "false_alarms_per_hour"} <= scores.keys()
    assert not {"event_f1", "segment_f1", "psds"} & scores.keys()


def test_a_recording_that_was_trained_on_is_refused_under_any_label(plus, corpus, tmp_path):
    assert "was trained on the sources" in refused("score-detector", plus, corpus / "train")
    (tmp_path / "audio").mkdir()
    shutil.copy((corpus / "train/wav.scp").read_text().split()[1], tmp_path / "audio/copy.wav")
    data = prepare(tmp_path, ["copy.wav,0.1,0.3,siren"])
    assert "(copy)" in refused("score-detector", plus, data)
    assert json.loads(run("score-detector", "--json", "--allow-seen", plus, data).stdout)["events"] == 1


def test_every_bad_file_is_named_and_commands_need_leave(plus, scenes, tmp_path):
    for name in ("1.wav", "3.wav"):
        (tmp_path / "audio" / name).write_bytes(b"no audio")
    message = refused("score-detector", plus, scenes)
    assert all(part in message for part in ("1.wav", "3.wav", "2 of 4 files cannot be read"))
    (scenes / "wav.scp").write_text("".join(f"{n} cat {tmp_path}/audio/0.wav |\n" for n in range(4)))
    assert "--allow-commands" in refused("score-detector", plus, scenes)
    assert json.loads(run("score-detector", "--json", "--allow-commands", plus, scenes).stdout)["events"] == 12
