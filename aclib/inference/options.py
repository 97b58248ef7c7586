"""The settings of detection and of calibration."""

from dataclasses import dataclass, replace
from typing import Any

from aclib.core.errors import AclibError
from aclib.core.events import Seconds
from aclib.core.limits import DECISION_SECONDS


@dataclass(frozen=True)
class DetectionOptions:
    """None leaves a setting to the model."""

    threshold: float | None = None  # the least probability
    familiarity: float | None = None  # the least likeness to the class
    smoothing: Seconds | None = None
    min_duration: Seconds | None = None
    min_gap: Seconds | None = None
    silence: float | None = None  # in dB from full scale
    onsets: bool = False  # whether a live event also comes as soon as it is sure, with an infinite offset

    def __post_init__(self) -> None:
        for seconds in (self.smoothing, self.min_duration, self.min_gap):
            if not 0 <= (seconds or 0) <= DECISION_SECONDS:
                raise AclibError(
                    f"the smoothing, least duration and least gap must lie within 0 to {DECISION_SECONDS} s"
                )
        if not 0 <= (self.threshold or 0) <= 1:
            raise AclibError("the threshold must lie within 0 to 1")
        if self.silence is not None and not self.silence < 0:
            raise AclibError("the level of silence must lie below 0 dB")

    def or_else(self, **defaults: Any) -> "DetectionOptions":
        """Return these options with the defaults in place of None."""
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})


@dataclass(frozen=True)
class Aim:
    """What a detector's thresholds must achieve on held-out data. With neither, they give the best F1."""

    precision: float | None = None  # the share of detections that overlap a marked sound of their class
    false_alarms: float | None = None  # an hour, of all classes together
