"""EXP/detector.mdl and EXP/classifier.mdl: links to an experiment's best finished models."""

import os
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from aclib.core.progress import log
from aclib.io.model import read_history
from aclib.recipe.results import Experiment, Run
from aclib.recipe.workspace import CLASSIFIER, DETECTOR, Workspace

DETECTING_SYSTEMS = ("sed",)  # made to find events; any other system's detections are a by-product
DETECTOR_METRICS = ("event_f1", "map", "clip_accuracy")  # the first that all candidates have decides


@dataclass(frozen=True)
class Candidate:
    model: Path
    run: Run


def link_best_models(folder: Path) -> None:
    workspace = Workspace(folder)
    with workspace.alone():
        experiment = Experiment(folder)
        is_classification = experiment.data.is_classification
        workspace.clear_links()
        models = {name: _finished_model(experiment, name) for name in experiment.systems}
        finished = {name: Candidate(model, experiment.systems[name]) for name, model in models.items() if model}
        # A smoke run's model stands in only while there is no other.
        finished = {name: each for name, each in finished.items() if not each.run.quick} or finished

        detectors = {name: each for name, each in finished.items() if name in DETECTING_SYSTEMS} or finished
        shared = (name for name in DETECTOR_METRICS if all(each.run.values(name) for each in detectors.values()))
        _point(folder / DETECTOR, _best(detectors, next(shared, None)))

        classifiers = {name: each for name, each in finished.items() if each.run.values("clip_accuracy")}
        _point(folder / CLASSIFIER, _best(classifiers, "clip_accuracy") if is_classification else None)


def _finished_model(experiment: Experiment, system: str) -> Path | None:
    """Return the system's calibrated model of all the data, or else the first calibrated model of a fold."""
    folders = [result.model.parent for result in experiment.systems[system].folds.values()]
    models = [experiment.folder / system / "foldall" / "final.mdl"]
    models += [folder / name for folder in folders for name in ("calibrated.mdl", "final.mdl")]
    current = (model for model in models if experiment.history.is_current(model))
    return next((model for model in current if "calibration" in read_history(model)), None)


def _best(candidates: Mapping[str, Candidate], metric: str | None) -> Path | None:
    """Compare on the folds that all have finished, since some folds are harder than others."""
    runs = [candidate.run for candidate in candidates.values()]

    def merit(candidate: Candidate) -> float:
        folds = candidate.run.folds
        common = {fold: result for fold, result in folds.items() if all(fold in run.folds for run in runs)}
        values = Run(common or folds).values(metric) if metric else []
        return statistics.fmean(values) if values else 0.0

    return max(candidates.values(), key=merit).model if candidates else None


def _point(link: Path, model: Path | None) -> None:
    if model is None:
        link.unlink(missing_ok=True)
        return
    target = os.path.relpath(model, link.parent)
    if link.is_symlink() and os.readlink(link) == target:
        return
    # By renaming, so that a program that is using the link always finds one.
    scratch = link.with_name(f".{link.name}.new")
    scratch.unlink(missing_ok=True)
    scratch.symlink_to(target)
    scratch.replace(link)
    log.info("%s is now %s", link, target)
