"""RESULTS.md, results.json and report.html."""

import json
import platform
from importlib.metadata import version
from pathlib import Path

from aclib import __version__
from aclib.core.errors import AclibError, name_some
from aclib.corpus.datadir import fold_order
from aclib.corpus.labels import read_labels
from aclib.io.atomic import write_text
from aclib.recipe.page import report_page
from aclib.recipe.paper_tables import PAPERS
from aclib.recipe.results import Experiment, Run
from aclib.recipe.runner import locked
from aclib.scoring.text import escape_markdown, markdown_table


def write_report(folder: Path, title: str, paper: str | None, expected_folds: int | None) -> str:
    # Runs that share the experiment take turns, so the last to finish sees every fold.
    with locked(folder / "RESULTS.md"):
        experiment = Experiment(folder)
        if not experiment.systems:
            raise AclibError(f"{folder}: no system has up-to-date scores")
        folds = sorted(set(read_labels(folder / "data" / "utt2fold", "fold").values()), key=fold_order)
        notes = []
        if expected_folds and len(folds) < expected_folds:
            notes.append(
                f"This copy of the corpus has {len(folds)} of the {expected_folds} official folds, "
                "so these figures are not comparable with published ones."
            )
        if outdated := sorted(set(experiment.outdated)):
            notes.append(f"Left out, as their inputs have changed since: {name_some(outdated, 20)}.")
        notes.append(f"aclib {__version__}, NumPy {version('numpy')}, Python {platform.python_version()}.")
        parts = [f"# Results: {escape_markdown(title)}", *_accuracies(experiment.systems, folds)]
        parts += PAPERS[paper](experiment) if paper else []
        text = "\n\n".join([*parts, *map(escape_markdown, notes)]) + "\n"
        write_text(folder / "report.html", report_page(experiment, title, len(folds), notes))
        summaries = {name: run.summary() for name, run in experiment.systems.items()}
        write_text(folder / "results.json", json.dumps(summaries, indent=2) + "\n")
        write_text(folder / "RESULTS.md", text)
        return text


def _accuracies(systems: dict[str, Run], folds: list[str]) -> list[str]:
    metrics = ("frame_accuracy", "clip_accuracy", "clip_mean_recall")
    means = [
        [name, *(run.spread(metric) for metric in metrics), run.coverage(len(folds)), "yes" if run.quick else "no"]
        for name, run in systems.items()
    ]
    by_fold = [
        [name, fold, *(scores[metric] for metric in metrics), "yes" if scores["quick"] else "no"]
        for name, run in systems.items()
        for fold, scores in run.folds.items()
    ]
    headings = [metric.replace("_", " ") for metric in metrics]
    parts = [
        "In percent: the mean over the test folds and its standard deviation.",
        markdown_table(["system", *headings, "folds", "quick"], means),
    ]
    if len(by_fold) > len(means):
        parts += ["## By fold", markdown_table(["system", "fold", *headings, "quick"], by_fold)]
    return parts
