"""Several experiments side by side."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from aclib.core.errors import AclibError
from aclib.recipe import tables
from aclib.recipe.results import Experiment, Run
from aclib.scoring.text import escape_markdown


def compare(folders: Sequence[Path]) -> str:
    """Return Markdown: every system of every experiment, and the settings in which systems of one name differ."""
    experiments = {str(folder): Experiment(folder) for folder in folders}
    for folder, experiment in experiments.items():
        if not experiment.systems:
            raise AclibError(f"{folder}: no system has up-to-date scores")
    names = sorted({name for experiment in experiments.values() for name in experiment.systems})
    runs_by_system = {
        name: {folder: each.systems[name] for folder, each in experiments.items() if name in each.systems}
        for name in names
    }
    runs, fold_counts = {}, {}
    for name, own in runs_by_system.items():
        for folder, run in own.items():
            runs[f"{name} in {folder}"] = run
            fold_counts[f"{name} in {folder}"] = len(experiments[folder].test_folds)

    parts = [f"# Results: {escape_markdown(', '.join(experiments))}"]
    parts += [escape_markdown(warning) for warning in _warnings(experiments, runs)]
    parts += [tables.overview(task, own, fold_counts).as_markdown() for task, own in tables.tasks_of(runs)]
    differences = (_differences(name, own) for name, own in runs_by_system.items())
    parts += [table.as_markdown() for table in differences if table.rows]
    return "\n\n".join(parts) + "\n"


def _warnings(experiments: Mapping[str, Experiment], runs: Mapping[str, Run]) -> Iterator[str]:
    if len({experiment.data_fingerprint for experiment in experiments.values()}) > 1:
        yield "The experiments differ in their clips, labels or folds, so they were not tested on the same data."
    elif len({tuple(run.folds) for run in runs.values()}) > 1:
        yield "The rows cover different folds, so their means are not of the same test data."
    for folder, experiment in experiments.items():
        if experiment.outdated:
            yield f"{folder}: some scores are left out, as their inputs have changed since."


def _differences(system: str, runs: Mapping[str, Run]) -> tables.Table:
    by_fold = [[result.settings.flat() for result in run.folds.values()] for run in runs.values()]
    rows = []
    if not all(result.settings.options for run in runs.values() for result in run.folds.values()):
        # Version 0.3 recorded no options, which is not the same as having none.
        by_fold = [[{"aclib": settings["aclib"]} for settings in folds] for folds in by_fold]
    for name in dict.fromkeys(name for folds in by_fold for settings in folds for name in settings):
        values = [" or ".join(sorted({settings.get(name, "not set") for settings in folds})) for folds in by_fold]
        if len(set(values)) > 1:
            rows.append([name, *values])
    return tables.Table(f"What differs for {system}", "", ["setting", *runs], rows)
