"""An experiment's scores, gathered from every system and fold that is up to date."""

import functools
import operator
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from aclib.corpus.datadir import DataDir, fold_order, read_data_dir
from aclib.corpus.folds import folds_that_test
from aclib.recipe.settings import Settings
from aclib.recipe.stamps import History, last_stamp, substance
from aclib.scoring.scores import Curve, DetectionCounts, Figures, Scores, read_scores

COUNTS = ("frames", "clips", "tagged", "events", "hours")  # the fields of Figures that add up over folds
WEIGHTS = {"frame_accuracy": "frames", "clip_accuracy": "clips", "lwlrap": "tagged"}


@dataclass(frozen=True)
class FoldResult:
    model: Path
    scores: Scores
    quick: bool
    settings: Settings


@dataclass(frozen=True)
class Run:
    """One system on the folds that it has been scored on. A metric is named by its field of `Figures`."""

    folds: dict[str, FoldResult]

    @property
    def first(self) -> FoldResult:
        return next(iter(self.folds.values()))

    @property
    def quick(self) -> bool:
        return any(result.quick for result in self.folds.values())

    @property
    def answers_by_frame(self) -> bool:
        """False for a model that gives one answer to a whole clip, whose frame accuracy says nothing more."""
        return any(each.scores.overall.frames not in (None, each.scores.overall.clips) for each in self.folds.values())

    def values(self, metric: str) -> list[float]:
        """Return the metric on each fold that has it."""
        values = (getattr(result.scores.overall, metric) for result in self.folds.values())
        return [value for value in values if value is not None]

    def mean(self, metric: str) -> float:
        return statistics.fmean(self.values(metric))

    def deviation(self, metric: str) -> float | None:
        values = self.values(metric)
        return statistics.stdev(values) if len(values) > 1 else None

    def confusions(self) -> Counter[tuple[str, str]]:
        """Count clips by true class and answer, over all folds."""
        counts = Counter[tuple[str, str]]()
        for scores in (result.scores for result in self.folds.values()):
            for truth, row in zip(scores.classes, scores.clip_confusion or (), strict=False):
                counts.update({(truth, answer): n for answer, n in zip(scores.classes, row, strict=True) if n})
        return counts

    def curves(self) -> dict[str, Curve]:
        """Return each class's curve with the counts of all folds added up."""
        curves: dict[str, Curve] = {}
        for result in self.folds.values():
            for label, curve in (result.scores.curves or {}).items():
                curves[label] = curves[label] + curve if label in curves else curve
        return curves

    @cached_property
    def per_class(self) -> dict[str, Figures]:
        """Each class over all folds together. PSDS, AP and AUC, which are no ratios of counts, are means over folds."""
        by_fold = defaultdict(list)
        counts: dict[str, DetectionCounts] = defaultdict(DetectionCounts)
        for scores in (result.scores for result in self.folds.values()):
            for label, figures in scores.per_class.items():
                by_fold[label].append(figures)
            for label, own in (scores.counts or {}).items():
                counts[label] += own
        pooled = {label: _pooled(by_fold[label]) for label in sorted(by_fold)}
        return {label: own | counts[label].figures() if label in counts else own for label, own in pooled.items()}

    def as_json(self) -> dict[str, Any]:
        """Return the system's entry in results.json."""
        present = functools.reduce(operator.or_, (result.scores.overall for result in self.folds.values()))
        metrics = [name for name in present.as_json() if name not in COUNTS]
        folds = {
            fold: result.scores.overall.as_json() | {"quick": result.quick} | asdict(result.settings)
            for fold, result in self.folds.items()
        }
        return (
            {metric: self.mean(metric) for metric in metrics}
            | {f"{metric}_deviation": self.deviation(metric) for metric in metrics}
            | {"quick": self.quick, "folds": folds}
            | {"per_class": {label: figures.as_json() for label, figures in self.per_class.items()}}
        )


class Experiment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.history = History()
        self.outdated: set[str] = set()
        self.systems = self._runs(folder.iterdir(), "test")

    @cached_property
    def data(self) -> DataDir:
        return read_data_dir(self.folder / "data")

    @property
    def test_folds(self) -> list[str]:
        return folds_that_test(self.data)

    @property
    def data_fingerprint(self) -> str | None:
        """Equal for two experiments with the same clips, labels and folds."""
        return substance(self.folder / "data")

    def cells(self, part: str = "test") -> dict[str, Run]:
        """Return the runs behind a paper's tables."""
        return self._runs(self.folder.glob("cells/*"), part)

    def _runs(self, folders: Iterable[Path], part: str) -> dict[str, Run]:
        runs = {}
        for system in sorted(folders):
            names = sorted((folder.name.removeprefix("fold") for folder in system.glob("fold*/")), key=fold_order)
            if folds := {name: result for name in names if (result := self._result(system / f"fold{name}", part))}:
                runs[system.name] = Run(folds)
        return runs

    def _result(self, folder: Path, part: str) -> FoldResult | None:
        """A model may be scored in two ways: on clips, and on whole recordings."""
        files = [file for file in (folder / f"{part}.json", folder / f"{part}-detection.json") if file.exists()]
        current = [file for file in files if self.history.is_current(file)]
        if len(current) < len(files):
            self.outdated.add(str(folder.relative_to(self.folder)))
        if not current:
            return None
        stamp = last_stamp(folder / "final.mdl")
        return FoldResult(
            model=folder / "final.mdl",
            scores=functools.reduce(operator.or_, map(read_scores, current)),
            quick=bool(stamp and stamp.made_from.quick),
            settings=Settings.behind(current, self.folder),
        )


def _pooled(by_fold: Sequence[Figures]) -> Figures:
    saved = [figures.as_json() for figures in by_fold]
    pooled = {}
    for name in {name for figures in saved for name in figures}:
        having = [figures for figures in saved if name in figures]
        values = [figures[name] for figures in having]
        weights = [figures[WEIGHTS[name]] for figures in having] if name in WEIGHTS else None
        pooled[name] = sum(values) if name in COUNTS else statistics.fmean(values, weights)
    return Figures.from_json(pooled)
