"""The settings of detection. This imports nothing heavy, since `--help` shows them."""

from dataclasses import dataclass

from aclib.core.errors import AclibError

LONGEST_SECONDS = 60


@dataclass(frozen=True)
class DetectionOptions:
    threshold: float = 0.5  # the least probability
    familiarity: float | None = None  # the least likeness to the class; None takes the model's
    smoothing: float | None = None  # in seconds, like the next two; None suits the model's sounds
    min_duration: float = 0.05
    min_gap: float = 0.5
    silence: float = -60.0  # dB below full scale

    def __post_init__(self) -> None:
        if not all(
            0 <= (seconds or 0) <= LONGEST_SECONDS for seconds in (self.smoothing, self.min_duration, self.min_gap)
        ):
            raise AclibError(f"the smoothing, least duration and least gap must lie within 0 to {LONGEST_SECONDS} s")
        if not (0 <= self.threshold <= 1 and self.silence < 0):
            raise AclibError("the threshold must lie within 0 to 1, and the level of silence below 0 dB")
