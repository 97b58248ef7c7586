"""An experiment's scores, gathered from every system and fold that is up to date."""

import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aclib.corpus.datadir import fold_order
from aclib.recipe.choices import read_scores
from aclib.recipe.stamps import History, read_stamp

METRICS = ("frame_accuracy", "clip_accuracy", "frame_mean_recall", "clip_mean_recall")


@dataclass(frozen=True)
class Run:
    """One system on the folds that it has been scored on."""

    folds: dict[str, dict[str, Any]]

    def values(self, metric: str) -> list[float]:
        return [scores[metric] for scores in self.folds.values()]

    def mean(self, metric: str) -> float:
        return statistics.fmean(self.values(metric))

    def deviation(self, metric: str) -> float | None:
        return statistics.stdev(self.values(metric)) if len(self.folds) > 1 else None

    def spread(self, metric: str) -> str:
        deviation = self.deviation(metric)
        return f"{self.mean(metric):.1f}" + ("" if deviation is None else f" ± {deviation:.1f}")

    def coverage(self, fold_count: int) -> str:
        return f"{', '.join(self.folds)} ({len(self.folds)} of {fold_count})"

    def confusions(self) -> Counter[tuple[str, str]]:
        """Clips by true class and answer, over all folds."""
        counts = Counter[tuple[str, str]]()
        for scores in self.folds.values():
            for truth, row in zip(scores["classes"], scores["clip_confusion"], strict=True):
                counts.update({(truth, answer): n for answer, n in zip(scores["classes"], row, strict=True) if n})
        return counts

    @property
    def quick(self) -> bool:
        return any(scores["quick"] for scores in self.folds.values())

    def summary(self) -> dict[str, Any]:
        kept = (*METRICS, "frames", "clips", "quick")
        return (
            {metric: self.mean(metric) for metric in METRICS}
            | {f"{metric}_deviation": self.deviation(metric) for metric in METRICS}
            | {"quick": self.quick, "folds": {f: {n: scores[n] for n in kept} for f, scores in self.folds.items()}}
        )


class Experiment:
    def __init__(self, folder: Path) -> None:
        self.folder, self._history = folder, History()
        self.outdated: list[str] = []
        self.systems = self.runs(sorted(folder.iterdir()))

    def runs(self, folders: Iterable[Path], part: str = "test") -> dict[str, Run]:
        runs = {folder.name: Run(self._folds(folder, part)) for folder in folders}
        return {name: run for name, run in runs.items() if run.folds}

    def cells(self, part: str = "test") -> dict[str, Run]:
        """The runs behind a paper's tables."""
        return self.runs(sorted(self.folder.glob("cells/*")), part)

    def _folds(self, system: Path, part: str) -> dict[str, dict[str, Any]]:
        folds = {}
        for path in system.glob(f"fold*/{part}.json"):
            if not self._history.is_current(path):
                self.outdated.append(str(path.parent.relative_to(self.folder)))
                continue
            stamp = read_stamp(path.with_name("final.mdl"))
            quick = bool(stamp and stamp["made_from"]["quick"])
            folds[path.parent.name.removeprefix("fold")] = read_scores(path) | {"quick": quick}
        return {fold: folds[fold] for fold in sorted(folds, key=fold_order)}
