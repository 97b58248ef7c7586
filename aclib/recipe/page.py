"""report.html: one page with no scripts and no outside files. This gathers what `templates/report.html` shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2

from aclib.io.model import read_history
from aclib.recipe import charts, tables
from aclib.recipe.charts import Chart
from aclib.recipe.results import Experiment, Run
from aclib.recipe.tables import Table, Task
from aclib.scoring.accuracy import MISTAKES_KEPT

MOST_MATRIX_CLASSES = 100
MOST_TIMELINES = 4
EPOCH_MEASURES = {"loss": "training loss", "validation": "validation score (%)"}


@dataclass(frozen=True)
class Overview:
    table: Table
    spread: Chart | None


@dataclass(frozen=True)
class ConfusionMatrix:
    classes: Sequence[str]
    rows: Sequence[Sequence[int]]


@dataclass(frozen=True)
class SystemSection:
    name: str
    precision_recall: Chart | None
    timelines: Chart | None
    per_class: Sequence[Table]
    matrix: ConfusionMatrix | None
    confusions: Table | None  # in place of a matrix that would be too large
    mistakes: Table | None
    learning_curves: Chart | None
    settings: Table


def report_page(experiment: Experiment, title: str, notes: Sequence[str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aclib.recipe"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    fold_counts = dict.fromkeys(experiment.systems, len(experiment.test_folds))
    return environment.get_template("report.html").render(
        title=title,
        overviews=[_overview(task, runs, fold_counts) for task, runs in tables.tasks_of(experiment.systems)],
        systems=[_section(name, run) for name, run in experiment.systems.items()],
        notes=notes,
    )


def _overview(task: Task, runs: Mapping[str, Run], fold_counts: Mapping[str, int]) -> Overview:
    values = {name: run.values(task.lead) for name, run in runs.items()}
    has_spread = any(len(own) > 1 for own in values.values())
    chart = charts.fold_spread(values, task.metrics[task.lead]) if has_spread else None
    return Overview(tables.overview(task, runs, fold_counts), chart)


def _section(name: str, run: Run) -> SystemSection:
    curves = run.curves()
    timelines = [timeline for result in run.folds.values() for timeline in result.scores.timelines or ()]
    # Evenly from all folds.
    timelines = timelines[:: max(1, len(timelines) // MOST_TIMELINES)][:MOST_TIMELINES]
    counts = run.confusions()
    classes = sorted({label for pair in counts for label in pair})
    is_small = len(classes) <= MOST_MATRIX_CLASSES
    rows = [[counts[truth, answer] for answer in classes] for truth in classes] if is_small else []
    return SystemSection(
        name=name,
        precision_recall=charts.precision_recall(curves) if curves else None,
        timelines=charts.timelines(timelines) if timelines else None,
        per_class=[tables.per_class(task, name, run) for task, _ in tables.tasks_of({name: run})],
        matrix=ConfusionMatrix(classes, rows) if rows else None,
        confusions=None if is_small else _commonest_confusions(counts),
        mistakes=_mistakes(run),
        learning_curves=_learning_curves(run),
        settings=tables.settings(run),
    )


def _commonest_confusions(counts: Mapping[tuple[str, str], int]) -> Table:
    wrong = sorted((pair for pair in counts if pair[0] != pair[1]), key=lambda pair: -counts[pair])
    rows: list[list[tables.Cell]] = [[*pair, counts[pair]] for pair in wrong[:MOST_MATRIX_CLASSES]]
    note = "The classes are too many for a matrix, so these are the commonest confusions."
    return Table("Confusions", note, ["class", "answer", "clips"], rows)


def _mistakes(run: Run) -> Table | None:
    mistakes = [(mistake, fold) for fold, result in run.folds.items() for mistake in result.scores.mistakes or ()]
    mistakes.sort(key=lambda pair: -pair[0].probability)
    rows = [[each.key, fold, each.label, each.answer, f"{each.probability:.2f}"] for each, fold in mistakes]
    note = "Listen to these first: a confident mistake is often a wrong label."
    headings = ["clip", "fold", "class", "answer", "probability"]
    return Table("The most confident mistakes", note, headings, rows[:MISTAKES_KEPT]) if rows else None


def _learning_curves(run: Run) -> Chart | None:
    models = {fold: result.model for fold, result in run.folds.items() if result.model.exists()}
    epochs = {fold: read_history(model).get("epochs", []) for fold, model in models.items()}
    panels = {}
    for measure, title in EPOCH_MEASURES.items():
        measured = {fold: own for fold, own in epochs.items() if own and own[0].get(measure) is not None}
        if measured:
            panels[title] = {fold: [epoch.get(measure) for epoch in own] for fold, own in measured.items()}
    return charts.learning_curves(panels) if panels else None
