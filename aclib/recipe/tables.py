"""The tables of an experiment's results, which RESULTS.md and report.html both show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from aclib.recipe.results import Run
from aclib.scoring.scores import Figures
from aclib.scoring.text import escape_markdown, markdown_table

Cell = str | int | float


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def as_markdown(self) -> str:
        parts = [f"## {escape_markdown(self.title)}", escape_markdown(self.note)]
        return "\n\n".join([*filter(None, parts), markdown_table(self.headings, self.rows)])


@dataclass(frozen=True)
class Task:
    """A job that a system may be scored on."""

    title: str
    note: str
    metrics: Mapping[str, str]  # the fields of Figures, with their headings
    lead: str  # the metric that every system scored on this task has, and that ranks them
    count: str  # the field that says how much of a class there was

    def runs_among(self, systems: Mapping[str, Run]) -> dict[str, Run]:
        return {name: run for name, run in systems.items() if run.values(self.lead)}

    def metrics_of(self, runs: Mapping[str, Run]) -> dict[str, str]:
        return {name: text for name, text in self.metrics.items() if any(is_shown(run, name) for run in runs.values())}


DETECTION = Task(
    "Detection",
    "What was detected in whole held-out recordings. F1 is by segments of 1 s and by events, and PSDS is that of "
    "DCASE's scenario 1; all three are in percent. A false alarm overlaps no marked event of its class.",
    {"segment_f1": "segment F1", "event_f1": "event F1", "psds": "PSDS", "false_alarms_per_hour": "false alarms/h"},
    lead="event_f1",
    count="events",
)
CLASSIFICATION = Task(
    "Classification",
    "One answer for each held-out clip, cut out beforehand; in percent.",
    {"frame_accuracy": "frame accuracy", "clip_accuracy": "clip accuracy", "clip_mean_recall": "clip mean recall"},
    lead="clip_accuracy",
    count="clips",
)
TAGGING = Task(
    "Tags",
    "How well the scores rank held-out recordings by whether they hold a class; in percent.",
    {"map": "mAP", "auc": "AUC", "lwlrap": "lwlrap", "video_map": "video mAP"},
    lead="map",
    count="tagged",
)
TASKS = (DETECTION, CLASSIFICATION, TAGGING)


def tasks_of(systems: Mapping[str, Run]) -> Iterator[tuple[Task, dict[str, Run]]]:
    """Yield each task that some systems were scored on, with those systems."""
    for task in TASKS:
        if runs := task.runs_among(systems):
            yield task, runs


def is_shown(run: Run, metric: str) -> bool:
    return bool(run.values(metric)) and (run.answers_by_frame or metric != "frame_accuracy")


def spread(run: Run, metric: str) -> str:
    """Return the mean over the folds, and the standard deviation if there are several."""
    if not is_shown(run, metric):
        return ""
    deviation = run.deviation(metric)
    return f"{run.mean(metric):.1f}" + ("" if deviation is None else f" ± {deviation:.1f}")


def overview(task: Task, runs: Mapping[str, Run], fold_counts: Mapping[str, int]) -> Table:
    """`fold_counts` says, for each run, how many folds its corpus has."""
    metrics = task.metrics_of(runs)
    rows = [
        [
            name,
            *(spread(run, metric) for metric in metrics),
            f"{', '.join(run.folds)} ({len(run.folds)} of {fold_counts[name]})",
            "yes" if run.quick else "no",
        ]
        for name, run in runs.items()
    ]
    note = f"{task.note} Each figure is the mean over the test folds, with its standard deviation."
    return Table(task.title, note, ["system", *metrics.values(), "folds", "quick"], rows)


def by_fold(task: Task, runs: Mapping[str, Run]) -> Table:
    metrics = task.metrics_of(runs)
    rows = [
        [name, fold, *(_cell(run, result.scores.overall, metric) for metric in metrics)]
        for name, run in runs.items()
        for fold, result in run.folds.items()
    ]
    return Table(f"{task.title} by fold", "", ["system", "fold", *metrics.values()], rows)


def per_class(task: Task, name: str, run: Run) -> Table:
    classes = run.per_class.values()
    metrics = {
        metric: heading.replace("mAP", "AP")
        for metric, heading in task.metrics_of({name: run}).items()
        if any(getattr(figures, metric) is not None for figures in classes)
    }
    rows = [
        [label, *(_cell(run, figures, metric) for metric in (*metrics, task.count))]
        for label, figures in run.per_class.items()
        if getattr(figures, task.lead) is not None
    ]
    headings = ["class", *metrics.values(), task.count]
    return Table(f"{task.title} per class: {name}", "Over all test folds.", headings, rows)


def settings(run: Run) -> Table:
    """List the options of each step, and the versions. Folds are listed apart only if they differ."""
    folds_by_row: dict[tuple[str, str], list[str]] = {}
    for fold, result in run.folds.items():
        for step, options in result.settings.options.items():
            text = " ".join(f"{name}={value}" if value else name for name, value in options.items())
            folds_by_row.setdefault((step, text), []).append(fold)
        versions = "; ".join(f"{name} {version}" for name, version in result.settings.versions.items())
        folds_by_row.setdefault(("versions", versions), []).append(fold)
    rows = [[step, text, ", ".join(folds)] for (step, text), folds in folds_by_row.items()]
    note = "Options that are not listed had their defaults."
    return Table("Settings and versions", note, ["step", "options", "folds"], rows)


def _cell(run: Run, figures: Figures, metric: str) -> Cell:
    value = getattr(figures, metric)
    return "" if value is None or not is_shown(run, metric) else value
