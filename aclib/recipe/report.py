"""RESULTS.md, results.json and report.html."""

import json
from collections.abc import Iterator
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.io.atomic import write_text
from aclib.recipe import tables
from aclib.recipe.page import report_page
from aclib.recipe.paper_tables import PAPERS
from aclib.recipe.results import Experiment
from aclib.recipe.workspace import EARLIER, Workspace
from aclib.scoring.text import escape_markdown


def write_report(folder: Path, title: str, paper: str | None, expected_folds: int | None) -> str:
    """Write the three pages, and return RESULTS.md without its tables per class, which may be long."""
    workspace = Workspace(folder)
    # Runs that share the experiment take turns, so the last to finish sees every fold.
    with workspace.alone():
        experiment = Experiment(folder)
        if not experiment.systems:
            raise AclibError(f"{folder}: no system has up-to-date scores")
        workspace.check_pages()
        notes = list(_notes(experiment, expected_folds))
        main = [f"# Results: {escape_markdown(title)}", *(table.as_markdown() for table in _summaries(experiment))]
        main += PAPERS[paper](experiment) if paper else []
        details = [table.as_markdown() for table in _details(experiment)]
        ending = ["## Notes", *map(escape_markdown, notes)]
        page = report_page(experiment, title, notes)
        systems = {name: run.as_json() for name, run in experiment.systems.items()}

        write_text(folder / "report.html", page)
        write_text(folder / "results.json", json.dumps(systems, indent=2) + "\n")
        write_text(folder / "RESULTS.md", "\n\n".join([*main, *details, *ending]) + "\n")
    return "\n\n".join([*main, *ending]) + "\n"


def _summaries(experiment: Experiment) -> Iterator[tables.Table]:
    fold_counts = dict.fromkeys(experiment.systems, len(experiment.test_folds))
    tasks = list(tables.tasks_of(experiment.systems))
    for task, runs in tasks:
        yield tables.overview(task, runs, fold_counts)
    for task, runs in tasks:
        if any(len(run.folds) > 1 for run in runs.values()):
            yield tables.by_fold(task, runs)


def _details(experiment: Experiment) -> Iterator[tables.Table]:
    for task, runs in tables.tasks_of(experiment.systems):
        if task is not tables.CLASSIFICATION:
            yield from (tables.per_class(task, name, run) for name, run in runs.items())


def _notes(experiment: Experiment, expected_folds: int | None) -> Iterator[str]:
    folds = experiment.test_folds
    if folds == ["test"]:
        yield "These figures are for the test part that came with the corpus, or that --test named."
    elif expected_folds and len(folds) < expected_folds:
        yield (
            f"This copy of the corpus has {len(folds)} of the {expected_folds} official folds, "
            "so these figures are not comparable with published ones."
        )
    if experiment.outdated:
        yield f"Left out, as their inputs have changed since: {name_some(sorted(experiment.outdated), 20)}."
    if (experiment.folder / EARLIER).is_dir():
        yield f"Older models and results have been moved to {EARLIER}/."
    for name, run in experiment.systems.items():
        if any(result.settings != run.first.settings for result in run.folds.values()):
            yield f"The folds of {name} were made with different settings or versions, so its means mix them."
    results = [result for run in experiment.systems.values() for result in run.folds.values()]
    versions = ", ".join(sorted({result.settings.versions["aclib"] for result in results}))
    yield f"Made by aclib {versions}. results.json and report.html give each figure's settings and library versions."
