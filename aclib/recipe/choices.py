"""Choices that a recipe makes on its validation scores."""

from collections.abc import Sequence
from pathlib import Path

from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.io.model import read_model, write_model
from aclib.scoring.scores import Scores, read_scores


def top_classes(path: Path, count: int) -> list[str]:
    """Rank by frame accuracy. Classes with nothing held out to judge them by come last."""
    scores = _with_frame_accuracy(path)
    accuracy = {label: figures.frame_accuracy or 0.0 for label, figures in scores.per_class.items()}
    return sorted(scores.classes, key=lambda label: -accuracy.get(label, -1))[:count]


def copy_best_model(scores: Sequence[Path], target: str) -> None:
    """Copy the final.mdl that lies beside the scores with the best frame accuracy."""
    best = max(scores, key=lambda path: _with_frame_accuracy(path).overall.frame_accuracy or 0.0)
    model = best.with_name("final.mdl")
    log.info("chose %s", model)
    write_model(target, read_model(model).steps)


def _with_frame_accuracy(path: Path) -> Scores:
    scores = read_scores(path)
    if scores.overall.frame_accuracy is None:
        raise AclibError(f"{path}: these scores have no frame accuracy to choose by")
    return scores
