import json
import sys
import types

import numpy as np
import pytest

from aclib.io.tsv import cell
from tests.support.corpora import prepared, write_file, write_sounds
from tests.support.stages import refused, run


@pytest.fixture(scope="module")
def sed_eval():
    # Its helper library imports pkg_resources, which setuptools no longer has, for a check that we never call.
    sys.modules.setdefault("pkg_resources", types.ModuleType("pkg_resources"))
    import sed_eval

    del sys.modules["pkg_resources"]
    return sed_eval.sound_event


def write(path, rows):
    path.write_text("filename\tonset\toffset\tevent_label\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def figures(tmp_path, reference, estimate, *options):
    files = write(tmp_path / "reference.tsv", reference), write(tmp_path / "estimate.tsv", estimate)
    return json.loads(run("score-events", "--json", *options, *files).stdout)


@pytest.mark.parametrize("seed", range(6))
def test_metrics_agree_with_sed_eval(sed_eval, tmp_path, seed):
    random, segment, onsets_only = np.random.default_rng(seed), (1.0, 0.25)[seed % 2], seed > 3
    reference, estimate = [], []
    for name in np.repeat(["a.wav", "b.wav"], 25):
        onset, length, label = random.uniform(1, 60), random.uniform(0.6, 3), random.choice(list("xyz"))
        reference.append((name, round(onset, 2), round(onset + length, 2), label))
        for _ in range(random.integers(3)):
            times = np.round([onset, onset + length] + random.uniform(-0.28, 0.28, 2) * [1, length], 2)
            estimate.append((name, *times, label if random.random() < 0.7 else "x"))
    found = figures(tmp_path, reference, estimate, "--segment", segment, *["--onsets-only"][:onsets_only])
    oracles = {
        "segment_based": sed_eval.SegmentBasedMetrics(list("xyz"), segment),
        "event_based": sed_eval.EventBasedMetrics(list("xyz"), evaluate_offset=not onsets_only),
    }
    for kind, oracle in oracles.items():
        for name in ("a.wav", "b.wav"):
            keys = ("filename", "event_onset", "event_offset", "event_label")
            oracle.evaluate(
                *([dict(zip(keys, r, strict=True)) for r in rows if r[0] == name] for rows in (reference, estimate))
            )
        expected = oracle.results_overall_metrics()
        for ours, theirs in (("precision", "precision"), ("recall", "recall"), ("f1", "f_measure")):
            assert found[kind][ours] == pytest.approx(100 * expected["f_measure"][theirs])
        assert found[kind]["error_rate"] == pytest.approx(expected["error_rate"]["error_rate"])
        assert found[kind]["per_class"]["y"]["f1"] == pytest.approx(100 * oracle.class_wise_f_measure("y")["f_measure"])


def test_recordings_pair_by_the_tails_of_their_paths(tmp_path):
    reference = [("a.wav", 0, 1, "x"), ("quiet.wav", "", "", "")]
    found = figures(tmp_path, reference, [("audio/a.wav", 0, 1, "x"), ("audio/quiet.wav", 0, 1, "x")])["event_based"]
    assert (found["precision"], found["recall"], found["insertions"]) == (50, 100, 1)
    assert figures(tmp_path, reference, [])["event_based"]["precision"] is None
    assert "all classes" in run("score-events", tmp_path / "reference.tsv", tmp_path / "estimate.tsv").stdout
    other = write(tmp_path / "other.tsv", [("b.wav", 0, 1, "x")])
    assert "names none of the recordings" in refused("score-events", tmp_path / "reference.tsv", other)


def test_labels_match_whatever_their_case_and_escaping_and_background_is_no_event(tmp_path):
    reference = [("-a.wav", 0, 1, "Dog"), ("-a.wav", 2, 3, "=sum"), ("-a.wav", 4, 5, "Background")]
    estimate = [(cell("-a.wav"), 0, 1, "dog"), (cell("-a.wav"), 2, 3, cell("=sum")), ("-a.wav", 7, 8, "background")]
    found = figures(tmp_path, reference, estimate)["event_based"]
    assert (found["f1"], list(found["per_class"])) == (100, ["=sum", "Dog"])
    assert "dog as Dog" in run("score-events", tmp_path / "reference.tsv", tmp_path / "estimate.tsv").stderr


def test_an_empty_reference_is_pointed_out(tmp_path):
    assert figures(tmp_path, [], [("a.wav", 0, 1, "x")])["event_based"]["insertions"] == 1
    assert "holds no events" in run("score-events", tmp_path / "reference.tsv", tmp_path / "estimate.tsv").stderr


def test_tags_cannot_be_scored_as_events(tmp_path):
    files = write(tmp_path / "a.tsv", [("a.wav", "", "", "x")]), write(tmp_path / "b.tsv", [])
    assert "a.tsv:2: x has no times" in refused("score-events", *files)


def test_a_folder_or_a_data_directory_as_the_reference_with_time_that_was_never_examined(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sounds("audio/a.wav", "audio/b.wav", seconds=6)
    write_file("labels/a.Table.1.selections.txt", "start\tend\tx\n0\t1\tPOS\n2\t3\tUNK\n")
    write_file("labels/b.txt", "")
    prepared("annotations", "audio", "--annotations", "labels")
    rows = [("audio/a.wav", 0, 1, "x"), ("audio/a.wav", 2, 3, "x"), ("audio/b.wav", 2, 3, "x")]
    for reference in ("labels", "data"):
        found = json.loads(run("score-events", "--json", reference, write(tmp_path / "e.tsv", rows)).stdout)
        assert [(own["precision"], own["recall"]) for own in found.values()] == [(50, 100), (50, 100)]


def test_a_file_that_names_no_recording_is_never_pooled_with_several(tmp_path):
    reference = write(tmp_path / "reference.tsv", [("a.wav", 0, 1, "x"), ("b.wav", 2, 3, "x")])
    (tmp_path / "b.txt").write_text("0\t1\tx\n2\t3\tx\n")
    found = json.loads(run("score-events", "--json", reference, tmp_path / "b.txt").stdout)["event_based"]
    assert (found["precision"], found["recall"]) == (50, 50)
    assert "names none" in refused("score-events", reference, (tmp_path / "b.txt").rename(tmp_path / "other.txt"))
