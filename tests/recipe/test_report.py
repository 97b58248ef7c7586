import base64
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from aclib.core.events import Event
from aclib.core.targets import Targets
from aclib.corpus.datadir import Stretch
from aclib.scoring.detector import DetectorOutput, score_detector
from aclib.scoring.scores import Figures, Scores
from tests.support.experiments import add_fold, start_experiment
from tests.support.stages import refused, run, save, write_labels

ODD_LABEL = '<b>&"$x$鳥'


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.links, self.texts, self.charts = set(), [], [], {}
        self.feed((folder / "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        attributes = dict(attributes)
        self.links += [value for name, value in attributes.items() if name in ("src", "href")]
        if tag == "img":
            image = ElementTree.fromstring(base64.b64decode(attributes["src"].partition(",")[2]))
            self.charts[attributes["alt"]] = set(image.itertext())

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data)


def rows(text, title):
    section = text.split(f"## {title}\n")[1].split("\n## ")[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line[:1] == "|"]


def test_the_report_holds_its_figures_and_users_text_stays_text(tmp_path):
    exp = start_experiment(tmp_path / "exp")
    labels = write_labels(tmp_path / "labels", {"<i>": ODD_LABEL, "b": "dog", "c": "dog"})
    for fold, wrong in (("1", 0.93), ("2", 0.2)):
        posteriors = {"<i>": [[1 - wrong, wrong]], "b": [[0.1, 0.9]], "c": [[0.3, 0.7]]}
        scores = run("score", "--json", save(tmp_path / "a.h5", posteriors, columns=(ODD_LABEL, "dog")), labels)
        add_fold(exp, "cnn", fold, scores.stdout, options={"--note": "<script>"})
    for _ in range(2):
        run("results", "--title", "<u>", exp)
    page = Page(exp)
    assert not page.tags & {"b", "i", "u", "script"}
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert {"Results: <u>", "83.3 ± 23.6", "--note=<script>"} <= set(page.texts)
    assert page.texts[page.texts.index(ODD_LABEL) :][:6] == [ODD_LABEL, "50.0", "2", "dog", "100.0", "4"]
    assert page.texts[page.texts.index("<i>") :][:5] == ["<i>", "1", ODD_LABEL, "dog", "0.93"]
    assert {"fold 1", "fold 2", "training loss"} <= page.charts["learning curves"]

    # The model gives one answer to a clip.
    assert "frame accuracy" not in page.texts
    assert "frame accuracy" not in (exp / "RESULTS.md").read_text()
    summary = json.loads((exp / "results.json").read_text())["cnn"]
    assert summary["frame_accuracy"] == summary["clip_accuracy"] == pytest.approx(250 / 3)
    assert summary["folds"]["2"]["options"] == {"nnet-train cnn/foldF/final.mdl": {"--note": "<script>"}}
    assert summary["folds"]["2"]["versions"]["numpy"] == "2.9"


def test_timed_labels_lead_with_the_figures_of_whole_recordings(tmp_path):
    exp = start_experiment(tmp_path)
    marked = (Event(1, 2, ODD_LABEL), Event(4, 5, "owl"))
    stretch = Stretch("<night>", "source", 0, 1800, (), Targets(marked))
    probabilities = np.zeros((1800, 2))
    probabilities[[1, 4], [0, 1]] = 0.9
    for fold, detected in (("1", marked), ("2", (marked[0], Event(7, 8, "owl"), Event(9, 10, "owl")))):
        output = DetectorOutput("<night>", detected, probabilities, 0, 1)
        add_fold(exp, "sed", fold, score_detector([stretch], [ODD_LABEL, "owl"], [output]).to_json())
    printed = run("results", exp).stdout
    assert printed.split("\n## ")[1].startswith("Detection\n\nWhat was detected in whole held-out recordings")
    headings, _, row = rows(printed, "Detection")
    assert headings[:5] == ["system", "segment F1", "event F1", "PSDS", "false alarms/h"]
    assert row[:5] == ["sed", "70.0 ± 42.4", "70.0 ± 42.4", "100.0 ± 0.0", "2.0 ± 2.8"]
    per_class = rows((exp / "RESULTS.md").read_text(), "Detection per class: sed")
    assert per_class[-1] == ["owl", "40.0", "40.0", "100.0", "2.0", "2"]

    summary = json.loads((exp / "results.json").read_text())["sed"]
    figures = {"segment_f1": 70, "event_f1": 70, "psds": 100, "false_alarms_per_hour": 2, "map": 100, "lwlrap": 100}
    assert {name: summary[name] for name in figures} == pytest.approx(figures)
    assert "clip_accuracy" not in summary
    charts = Page(exp).charts
    assert f"{ODD_LABEL} (2)" in charts["precision against recall"]
    assert {"<night>", ODD_LABEL, "owl"} <= charts["marked and detected events"]


def test_folds_with_different_settings_are_not_averaged_without_a_word(tmp_path):
    exp = start_experiment(tmp_path)
    for fold in "12":
        add_fold(exp, "nn", fold, Scores(Figures(map=50)).to_json(), options={"--hidden": fold})
    assert "folds of nn were made with different settings" in run("results", exp).stdout


def test_experiments_side_by_side(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, label, hidden, accuracy in (("a", "dog", "10", 70), ("b", "dog", "20", 80), ("c", "cat", "10", 90)):
        exp = start_experiment(tmp_path / name, labels=[label])
        scores = Scores(Figures(clip_accuracy=accuracy)).to_json()
        add_fold(exp, "nn", 1, scores, options={"--hidden": hidden, "--seed": "0"})
    printed = run("results", "a", "b").stdout
    assert [row[:2] for row in rows(printed, "Classification")[2:]] == [["nn in a", "70.0"], ["nn in b", "80.0"]]
    assert rows(printed, "What differs for nn")[2:] == [["nnet-train nn/foldF/final.mdl --hidden", "10", "20"]]
    assert "not tested on the same data" not in printed
    assert "not tested on the same data" in run("results", "a", "c").stdout
    assert not list(tmp_path.glob("*/RESULTS.md"))
    assert "no system" in refused("results", "a", "a/data")
