import json
from html.parser import HTMLParser

import numpy as np

from aclib.recipe.stamps import write_stamp
from tests.support.stages import run, save, write_labels

ODD_LABEL = '<b>&"x'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_holds_its_figures_and_users_text_stays_text(hierarchy, tmp_path):
    (tmp_path / "data").mkdir()
    write_labels(tmp_path / "data/utt2fold", {"a": 1, "b": 2})
    labels = write_labels(tmp_path / "labels", {"<i>": ODD_LABEL, "b": "dog", "c": "dog"})
    for fold, wrong in (("1", 0.93), ("2", 0.2)):
        (folder := tmp_path / "nn" / f"fold{fold}").mkdir(parents=True)
        posteriors = {"<i>": [[1 - wrong, wrong]], "b": [[0.1, 0.9]], "c": [[0.3, 0.7]]}
        scores = save(folder / "scores.h5", posteriors, columns=(ODD_LABEL, "dog"))
        (folder / "test.json").write_text(run("score", "--json", scores, labels).stdout)
        write_stamp(folder / "test.json", {"inputs": {}}, 0)
        (folder / "final.mdl").write_bytes((hierarchy / "dnn.mdl").read_bytes())
    assert np.isclose(json.loads((tmp_path / "nn/fold1/test.json").read_text())["mistakes"][0]["probability"], 0.93)
    run("results", "--title", "<u>", tmp_path)
    page = Page((tmp_path / "report.html").read_text())
    assert not page.tags & {"b", "i", "u", "script"}
    assert {"polyline", "circle"} <= page.tags
    assert all(link.startswith("#") for link in page.links)
    assert {"Results: <u>", "83.3 ± 23.6", "50% of 2", "100% of 4"} <= set(page.texts)
    assert page.texts[page.texts.index("<i>") :][:5] == ["<i>", "1", ODD_LABEL, "dog", "0.93"]
