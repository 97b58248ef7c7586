"""The settings by which each class's probabilities become events, before and after calibration."""

from dataclasses import dataclass

from aclib.core.events import Seconds
from aclib.steps.history import Decision, History

PEAK_REACH_RANGE = (0.1, 1.0)  # in seconds
LONGEST_SMOOTHING = 1.0


@dataclass(frozen=True)
class Setting:
    """A decision in terms that carry over from one class to another."""

    threshold: float = 0.7
    peak_share: float = 0.5
    smoothing_share: float = 0.25  # of the class's typical event
    min_gap: Seconds = 0.0

    def decision(self, event_seconds: Seconds, tag_threshold: float | None = None) -> Decision:
        return Decision(
            threshold=self.threshold,
            tag_threshold=self.threshold if tag_threshold is None else tag_threshold,
            smoothing=min(LONGEST_SMOOTHING, self.smoothing_share * event_seconds),
            peak_share=self.peak_share,
            peak_reach=min(max(event_seconds, PEAK_REACH_RANGE[0]), PEAK_REACH_RANGE[1]),
            min_gap=self.min_gap,
        )


def event_seconds_of(history: History, classes: int) -> tuple[Seconds, ...]:
    return history.event_seconds if len(history.event_seconds) == classes else (0.0,) * classes


def decisions_of(history: History, classes: int) -> tuple[Decision, ...]:
    """Return the calibrated decisions, or else those that suit each class's event length."""
    if history.calibration and len(history.calibration.decisions) == classes:
        return history.calibration.decisions
    return tuple(Setting().decision(seconds) for seconds in event_seconds_of(history, classes))
