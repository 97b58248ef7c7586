"""The settings of detection. This imports nothing heavy, since `--help` shows them."""

from dataclasses import dataclass, replace

from aclib.core.errors import AclibError
from aclib.core.events import Seconds

LONGEST_SECONDS = 60


@dataclass(frozen=True)
class DetectionOptions:
    """None leaves a setting to the model."""

    threshold: float | None = None  # the least probability
    familiarity: float | None = None  # the least likeness to the class
    smoothing: Seconds | None = None
    min_duration: Seconds | None = None
    min_gap: Seconds | None = None
    silence: float | None = None  # in dB from full scale

    def __post_init__(self) -> None:
        for seconds in (self.smoothing, self.min_duration, self.min_gap):
            if not 0 <= (seconds or 0) <= LONGEST_SECONDS:
                raise AclibError(
                    f"the smoothing, least duration and least gap must lie within 0 to {LONGEST_SECONDS} s"
                )
        if not 0 <= (self.threshold or 0) <= 1:
            raise AclibError("the threshold must lie within 0 to 1")
        if self.silence is not None and not self.silence < 0:
            raise AclibError("the level of silence must lie below 0 dB")

    def or_else(self, **defaults: float) -> "DetectionOptions":
        """Return these options with the defaults in place of None."""
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})
