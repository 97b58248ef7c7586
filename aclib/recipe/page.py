"""report.html: one page with no scripts and no outside files."""

import html
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from aclib.io.model import read_history
from aclib.recipe.charts import line_chart, spread_chart
from aclib.recipe.results import Experiment, Run
from aclib.scoring.accuracy import MISTAKES_KEPT

MOST_MATRIX_CLASSES = 100


class Html(str):
    """Markup. Every other string is text, and is escaped on its way into a tag."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    opening = "".join(f' {key.rstrip("_")}="{html.escape(str(value))}"' for key, value in attributes.items())
    inside = "".join(child if isinstance(child, Html) else html.escape(str(child)) for child in children)
    return Html(f"<{name}{opening}>{inside}</{name}>")


def report_page(experiment: Experiment, title: str, fold_count: int, notes: Sequence[str]) -> str:
    systems, heading = experiment.systems, f"Results: {title}"
    head = tag(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", heading),
        tag("style", Html(files(__package__).joinpath("report.css").read_text())),
    )
    links = (tag("a", name, href=f"#system{number}") for number, name in enumerate(systems))
    sections = (_system(experiment, name, f"system{number}") for number, name in enumerate(systems))
    body = tag(
        "body",
        tag("h1", heading),
        tag("nav", *links),
        *_overview(systems, fold_count),
        *_per_class(systems),
        *sections,
        tag("footer", *(tag("p", note) for note in notes)),
    )
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _overview(systems: Mapping[str, Run], fold_count: int) -> Iterable[Html]:
    metrics = ("frame_accuracy", "clip_accuracy", "clip_mean_recall")
    rows = [
        [
            f"{name} (quick)" if run.quick else name,
            *(run.spread(metric) for metric in metrics),
            Html(spread_chart(run.values("clip_accuracy"))),
            run.coverage(fold_count),
        ]
        for name, run in systems.items()
    ]
    yield tag("p", "In percent: the mean over the test folds and its standard deviation.")
    yield _table(["system", *(m.replace("_", " ") for m in metrics), "clip accuracy by fold, 0 to 100", "folds"], rows)


def _per_class(systems: Mapping[str, Run]) -> Iterable[Html]:
    confusions = [run.confusions() for run in systems.values()]
    rows = [
        [label, *(_recall(counts, label) for counts in confusions)]
        for label in sorted({truth for counts in confusions for truth, _ in counts})
    ]
    yield tag("h2", "Clip accuracy per class")
    yield _table(["class", *systems], rows)


def _recall(counts: Mapping[tuple[str, str], int], label: str) -> Html:
    if not (clips := sum(count for (truth, _), count in counts.items() if truth == label)):
        return Html("")
    share = 100 * counts.get((label, label), 0) / clips
    return tag("div", f"{share:.0f}% of {clips}", class_="bar", style=f"--share:{share:.0f}%")


def _system(experiment: Experiment, name: str, anchor: str) -> Html:
    run = experiment.systems[name]
    models = {fold: experiment.folder / name / f"fold{fold}" / "final.mdl" for fold in run.folds}
    epochs = {fold: read_history(path).get("epochs", []) for fold, path in models.items() if path.exists()}
    parts = [tag("h2", name), *_confusions(run.confusions()), *_curves(epochs), *_mistakes(run)]
    return tag("section", *parts, id=anchor)


def _confusions(counts: Mapping[tuple[str, str], int]) -> Iterable[Html]:
    classes = sorted({label for pair in counts for label in pair})
    yield tag("h3", "Confusions")
    if len(classes) > MOST_MATRIX_CLASSES:
        worst = sorted((pair for pair in counts if pair[0] != pair[1]), key=lambda pair: -counts[pair])
        yield tag("p", "The classes are too many for a matrix, so these are the commonest confusions.")
        yield _table(["class", "answer", "clips"], [[*pair, counts[pair]] for pair in worst[:MOST_MATRIX_CLASSES]])
        return
    yield tag("p", "Clips of all test folds. Rows are the true classes, and columns the answers.")
    rows = [tag("tr", tag("td"), *(tag("th", tag("span", label), scope="col") for label in classes))]
    for truth in classes:
        row = np.array([counts.get((truth, answer), 0) for answer in classes])
        cells = (
            tag("td", count, class_="right" if answer == truth else "wrong", style=f"--share:{count / row.sum():.2f}")
            if count
            else tag("td")
            for answer, count in zip(classes, row, strict=True)
        )
        rows.append(tag("tr", tag("th", truth, scope="row"), *cells))
    yield tag("div", tag("table", *rows, class_="matrix"), class_="wide")


def _curves(epochs: Mapping[str, Sequence[Mapping[str, Any]]]) -> Iterable[Html]:
    figures = []
    for measure, caption in (("loss", "training loss"), ("validation", "validation score (%)")):
        if lines := {f: [e[measure] for e in own] for f, own in epochs.items() if own and measure in own[0]}:
            keys = (tag("span", f"fold {fold}", class_=f"line{n % 10}") for n, fold in enumerate(lines))
            chart = Html(line_chart(list(lines.values()), caption))
            figures.append(tag("figure", chart, tag("figcaption", *keys)))
    if figures:
        yield tag("h3", "Learning curves")
        yield tag("div", *figures, class_="figures")


def _mistakes(run: Run) -> Iterable[Html]:
    mistakes = [(mistake, fold) for fold, scores in run.folds.items() for mistake in scores.get("mistakes", ())]
    mistakes.sort(key=lambda pair: -pair[0]["probability"])
    rows = [[m["key"], fold, m["label"], m["answer"], f"{m['probability']:.2f}"] for m, fold in mistakes]
    if rows:
        yield tag("h3", "The most confident mistakes")
        yield tag("p", "Listen to these first: a confident mistake is often a wrong label.")
        yield _table(["clip", "fold", "class", "answer", "probability"], rows[:MISTAKES_KEPT])


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body), class_="wide")
