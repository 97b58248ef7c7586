"""How a step was trained, and on what."""

from dataclasses import dataclass, field, fields
from typing import Any

from aclib.core import limits
from aclib.core.errors import concerning
from aclib.core.events import Seconds
from aclib.core.typed import Json, from_json, to_json
from aclib.io.records import StepRecord

Sources = dict[str, tuple[str, ...]]  # for each class, its source recordings


@dataclass(frozen=True)
class Epoch:
    rate: float
    loss: float
    validation: float | None = None  # in percent


@dataclass(frozen=True)
class Decision:
    """How one class's probabilities become events and tags, where classes are independent."""

    threshold: float  # that an event must reach
    tag_threshold: float  # that a clip must reach somewhere
    smoothing: Seconds  # over which probabilities are averaged first
    peak_share: float  # an event lasts while it keeps this share of the highest probability nearby
    peak_reach: Seconds  # which means this near
    min_gap: Seconds = 0.0  # events that lie closer are joined

    def __post_init__(self) -> None:
        for seconds in (self.smoothing, self.peak_reach, self.min_gap):
            limits.check("the reach of a decision in seconds", seconds, limits.DECISION_SECONDS)


@dataclass(frozen=True)
class Calibration:
    clips: int  # that it was measured on
    familiarity: float  # the least that a sound needs to count as known
    decisions: tuple[Decision, ...] = ()  # of each class of a detector


@dataclass(frozen=True)
class History:
    fitted: Sources = field(default_factory=dict)  # trained on with labels
    pretrained: Sources = field(default_factory=dict)  # trained on without them
    held_out: Sources = field(default_factory=dict)  # used only to choose among epochs
    settings: dict[str, Any] = field(default_factory=dict)  # the fields of the trainer's own settings
    epochs: tuple[Epoch, ...] = ()
    best_epoch: int = 0
    likelihoods: tuple[float, ...] = ()  # per frame, in each pass of EM
    median_frames: int = 0  # of the sounds
    event_seconds: tuple[Seconds, ...] = ()  # of each class of a detector: its median event, or 0 if untimed
    frame_shift: float | None = None  # of the step's input, in seconds
    calibration: Calibration | None = None

    @classmethod
    def of(cls, record: StepRecord) -> "History":
        """Read a step's history. Other entries in it are notes that change no result."""
        names = {field.name for field in fields(cls)}
        with concerning(f"the history of its {record.kind} step"):
            return from_json(cls, {name: value for name, value in record.history.items() if name in names})

    def saved(self) -> Json:
        """Return the entries that say something, for `StepRecord.history`."""
        entries = to_json(self)
        for epoch in entries["epochs"]:
            if epoch["validation"] is None:
                del epoch["validation"]
        return {name: value for name, value in entries.items() if value}
