"""Frame and clip accuracy, per class and in a confusion matrix."""

from collections.abc import Sequence

import numpy as np

from aclib.core.arrays import Indices
from aclib.scoring.scores import Figures, Mistake, Scores

MISTAKES_KEPT = 20


class Confusions:
    """Counts, with true classes as rows and answers as columns, gathered clip by clip."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = list(classes)
        self._number_of = {label: number for number, label in enumerate(classes)}
        self._frames = np.zeros((len(classes), len(classes)), np.int64)
        self._clips = np.zeros_like(self._frames)
        self._mistakes: list[Mistake] = []

    def add_frames(self, label: str, answers: Indices) -> None:
        self._frames[self._number_of[label]] += np.bincount(answers, minlength=len(self._classes))

    def add_clip(self, key: str, label: str, probabilities: np.ndarray) -> None:
        """The answer is the class with the highest of the `(classes,)` probabilities."""
        answer = int(probabilities.argmax())
        self._clips[self._number_of[label], answer] += 1
        if self._classes[answer] != label:
            self._mistakes.append(Mistake(key, label, self._classes[answer], float(probabilities[answer])))

    def scores(self) -> Scores:
        """Frame figures are left out if no frames were added."""
        present = np.flatnonzero(self._clips.sum(axis=1)).tolist()
        overall = Figures()
        per_class = {self._classes[number]: Figures() for number in present}
        for unit, counts in (("frame", self._frames), ("clip", self._clips)):
            if not counts.any():
                continue
            totals = counts.sum(axis=1)
            recalls = 100 * counts.diagonal() / np.maximum(totals, 1)
            overall |= Figures.from_json(
                {
                    f"{unit}_accuracy": 100 * float(counts.trace() / totals.sum()),
                    f"{unit}_mean_recall": float(recalls[present].mean()),
                    f"{unit}s": int(totals.sum()),
                }
            )
            for number in present:
                own = {f"{unit}_accuracy": float(recalls[number]), f"{unit}s": int(totals[number])}
                per_class[self._classes[number]] |= Figures.from_json(own)
        return Scores(
            overall,
            per_class,
            self._classes,
            frame_confusion=self._frames.tolist() if self._frames.any() else None,
            clip_confusion=self._clips.tolist(),
            mistakes=sorted(self._mistakes, key=lambda mistake: -mistake.probability)[:MISTAKES_KEPT],
        )
