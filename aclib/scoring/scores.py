"""The result of scoring a model, and its JSON form. Each way of scoring fills in the parts that it knows."""

import json
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from aclib.core import typed
from aclib.core.errors import AclibError
from aclib.core.events import Event, Seconds
from aclib.io.text import read_text


@dataclass(frozen=True)
class Figures:
    """The figures of one class, or of all together. Shares are in percent; None where a figure does not apply."""

    segment_f1: float | None = None
    event_f1: float | None = None
    psds: float | None = None
    false_alarms_per_hour: float | None = None
    map: float | None = None  # of one class, its average precision
    auc: float | None = None
    lwlrap: float | None = None
    video_map: float | None = None
    frame_accuracy: float | None = None
    clip_accuracy: float | None = None
    frame_mean_recall: float | None = None
    clip_mean_recall: float | None = None
    # What the figures rest on.
    frames: int | None = None
    clips: int | None = None
    tagged: int | None = None  # the clips or stretches with this tag; of all classes, with or without any
    events: int | None = None
    hours: float | None = None

    def as_json(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Figures":
        return typed.from_json(cls, dict(saved))

    def __or__(self, other: "Figures") -> "Figures":
        return Figures.from_json(self.as_json() | other.as_json())


@dataclass(frozen=True)
class DetectionCounts:
    """How one class's detections compare with its reference events. Counts of several folds or classes add up."""

    events: int = 0
    detections: int = 0
    matched_events: int = 0
    segments: int = 0
    detected_segments: int = 0
    matched_segments: int = 0
    false_alarms: int = 0  # detections that overlap no reference event of their class
    hours: float = 0.0  # in which the class was looked for

    def __add__(self, other: "DetectionCounts") -> "DetectionCounts":
        return DetectionCounts(*(own + more for own, more in zip(astuple(self), astuple(other), strict=True)))

    def figures(self) -> Figures:
        return Figures(
            segment_f1=_percent(2 * self.matched_segments, self.segments + self.detected_segments),
            event_f1=_percent(2 * self.matched_events, self.events + self.detections),
            false_alarms_per_hour=self.false_alarms / self.hours if self.hours else None,
            events=self.events,
            hours=self.hours,
        )


@dataclass(frozen=True)
class Curve:
    """What a detector finds at each of some thresholds, by the criteria of PSDS."""

    events: int
    thresholds: list[float]
    found: list[int]  # reference events
    false: list[int]  # detections

    def __add__(self, other: "Curve") -> "Curve":
        found = [own + more for own, more in zip(self.found, other.found, strict=True)]
        false = [own + more for own, more in zip(self.false, other.false, strict=True)]
        return Curve(self.events + other.events, self.thresholds, found, false)

    def points(self) -> list[tuple[float, float]]:
        """Return recall and precision in percent, at each threshold at which something is found."""
        return [
            (100 * found / self.events, 100 * found / (found + false))
            for found, false in zip(self.found, self.false, strict=True)
            if found
        ]


@dataclass(frozen=True)
class Excerpt:
    """A part of a recording, with what was marked and what was detected in it."""

    recording: str
    onset: Seconds
    offset: Seconds
    reference: list[Event]
    detected: list[Event]


@dataclass(frozen=True)
class Mistake:
    key: str
    label: str
    answer: str
    probability: float


@dataclass(frozen=True)
class Scores:
    overall: Figures = field(default_factory=Figures)
    per_class: dict[str, Figures] = field(default_factory=dict)
    # Of one answer per frame or clip. Rows are the true classes and columns the answers, in the order of `classes`.
    classes: list[str] = field(default_factory=list)
    frame_confusion: list[list[int]] | None = None
    clip_confusion: list[list[int]] | None = None
    mistakes: list[Mistake] | None = None  # the most confident
    # Of detection in whole recordings.
    counts: dict[str, DetectionCounts] | None = None
    curves: dict[str, Curve] | None = None
    timelines: list[Excerpt] | None = None

    def __or__(self, other: "Scores") -> "Scores":
        """Join two ways of scoring one model. Where both have a part, the right one's counts."""
        per_class = {
            label: self.per_class.get(label, Figures()) | other.per_class.get(label, Figures())
            for label in self.per_class | other.per_class
        }
        parts = {name: part for name, part in vars(other).items() if part is not None}
        parts |= {"overall": self.overall | other.overall, "per_class": per_class}
        # The classes name a confusion matrix's rows, so they come from the side that the matrix does.
        keeps_own_matrix = self.clip_confusion is not None and other.clip_confusion is None
        parts["classes"] = self.classes if keeps_own_matrix else other.classes or self.classes
        return replace(self, **parts)

    def to_json(self) -> str:
        """The overall figures are at the top level, and parts that do not apply are left out."""
        parts = {name: part for name, part in asdict(self).items() if part is not None and name != "overall"}
        per_class = {label: figures.as_json() for label, figures in self.per_class.items()}
        return json.dumps(self.overall.as_json() | parts | {"per_class": per_class})

    @classmethod
    def from_json(cls, text: str) -> "Scores":
        saved = json.loads(text)
        if not isinstance(saved, dict) or "per_class" not in saved:
            raise ValueError("no figures per class")
        overall = {figure.name: saved.pop(figure.name) for figure in fields(Figures) if figure.name in saved}
        return typed.from_json(cls, saved | {"overall": overall})


def read_scores(path: Path) -> Scores:
    text = read_text(path)
    try:
        return Scores.from_json(text)
    except (ValueError, RecursionError, AclibError):
        raise AclibError(f"{path}: not the output of score --json") from None


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
