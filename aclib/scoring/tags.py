"""Figures for tags, of which a clip may have any number: mAP, AUC and lwlrap. None needs a threshold."""

import statistics
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from aclib.core.arrays import Mask, Matrix
from aclib.core.targets import Targets
from aclib.scoring.scores import Figures, Scores


def score_tags(scores: Matrix, classes: Sequence[str], targets: Sequence[Targets]) -> Scores:
    """Rank clips by their `(clips, classes)` scores, against what each holds.

    A class that the model lacks gets the lowest score everywhere. A clip does not count for a class that was
    not found in it, if some of it was never examined for that class.
    """
    lacking = sorted({label for known in targets for label in known.labels} - set(classes))
    columns = {label: column for column, label in enumerate([*classes, *lacking])}
    scores = np.pad(scores, ((0, 0), (0, len(lacking))), constant_values=-np.inf)
    present = np.zeros(scores.shape, bool)
    examined = np.ones(scores.shape, bool)
    for row, known in enumerate(targets):
        examined[row, [columns[gap.label] for gap in known.unexamined if gap.label in columns]] = False
        present[row, [columns[label] for label in known.labels]] = True
    return tag_figures(scores, present, list(columns), examined | present)


def tag_figures(scores: Matrix, present: Mask, classes: Sequence[str], examined: Mask | None = None) -> Scores:
    """Return the figures of `(clips, classes)` scores. Means are over the classes that some clip holds."""
    examined = np.ones_like(present) if examined is None else examined
    # Each tag's precision within its own clip's ranking of the classes. Their mean is lwlrap.
    precisions = np.zeros(scores.shape)
    for row in np.flatnonzero(present.any(axis=1)):
        precisions[row, present[row]] = _precisions(scores[row, examined[row]], present[row, examined[row]])
    per_class = {}
    for column in np.flatnonzero(present.any(axis=0)).tolist():
        own_scores = scores[examined[:, column], column]
        is_present = present[examined[:, column], column]
        per_class[classes[column]] = Figures(
            map=100 * float(_precisions(own_scores, is_present).mean()),
            auc=_area_under_roc(own_scores, is_present),
            lwlrap=100 * float(precisions[present[:, column], column].mean()),
            tagged=int(is_present.sum()),
        )
    overall = Figures(
        map=_mean(figures.map for figures in per_class.values()),
        auc=_mean(figures.auc for figures in per_class.values()),
        lwlrap=100 * float(precisions[present].mean()) if present.any() else None,
        tagged=len(scores),
    )
    return Scores(overall, per_class)


def _precisions(scores: Matrix, is_present: Mask) -> NDArray[np.float64]:
    """For each present item, return the share of present ones among all that score at least as high."""
    own = scores[is_present]
    all_above = len(scores) - np.searchsorted(np.sort(scores), own)
    present_above = len(own) - np.searchsorted(np.sort(own), own)
    return present_above / all_above


def _area_under_roc(scores: Matrix, is_present: Mask) -> float | None:
    """Return the chance in percent that a present item outscores an absent one; a tie counts half."""
    absent = np.sort(scores[~is_present])
    if not len(absent):
        return None
    below = np.searchsorted(absent, scores[is_present], "left")
    not_above = np.searchsorted(absent, scores[is_present], "right")
    return 100 * float((below + not_above).mean()) / (2 * len(absent))


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return statistics.fmean(defined) if defined else None
