"""Log mel spectra relative to their own loudest frames, so that the recording level makes no difference."""

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Mask, Matrix
from aclib.core.errors import AclibError
from aclib.core.events import Seconds
from aclib.features.logmel import log_offset_of
from aclib.features.pooling import slide
from aclib.io.records import Header, StepRecord
from aclib.steps.step import Context, Step, repeat_edges

# Shares of the loudest frame's mean power.
FLOOR = np.float32(1e-5)  # added to every band: -50 dB, which hides the rounding noise of a quiet 16-bit file
LOUD = 1e-3  # a frame within 30 dB of the loudest belongs to the sound
SILENT = 1e-7

DECAY_FRAMES = 16  # quiet frames this near a loud one are the sound's own rise and decay
LEAST_POWER = np.float32(1e-30)  # keeps digital silence from being divided by zero
ROUNDING = 1e-5  # of a float32 log, as a share of the power


def mel_power(spectra: Matrix, log_offset: float) -> Matrix:
    """Undo the log and its offset, which is a fixed level and would swamp a quiet recording."""
    return np.maximum(np.exp(spectra) - np.float32(log_offset * (1 + ROUNDING)), 0)


def relative_spectra(power: Matrix, reference: Matrix | float) -> Matrix:
    return np.log(power / (reference + LEAST_POWER) + FLOOR)


def frames_of_sound(levels: Matrix) -> Mask:
    """Tell a clip's sound from the quiet around it, given each frame's mean power. Pure silence is kept whole."""
    is_loud = np.pad(levels >= LOUD * levels.max(), DECAY_FRAMES)
    is_near_loud = slide(np.maximum, is_loud, 2 * DECAY_FRAMES + 1)
    return is_near_loud & (levels >= SILENT * levels.max())


class NormalizeLevel(Step):
    """Each frame relative to the loudest one from `before` frames earlier to `after` frames later.

    That reference glides from one value to the next, since a jump would look like the onset of a sound.
    """

    context: Context

    def __init__(self, record: StepRecord) -> None:
        super().__init__(record)
        self.log_offset = float(record.options["log_offset"])
        self.context = (int(record.options["before"]), int(record.options["after"]))
        limits.check("the context in frames", sum(self.context) + 1, limits.CONTEXT_FRAMES)
        self.glide_window = 2 * (min(self.context) // 2) + 1
        self.peak_window = sum(self.context) + 2 - self.glide_window

    @classmethod
    def for_input(cls, header: Header, before: Seconds, after: Seconds) -> "NormalizeLevel":
        log_offset = log_offset_of(header)
        if log_offset is None:
            raise AclibError("levels can be normalised only in the features of extract-feats --type logmel")
        reach = {"before": round(before / header.frame_shift), "after": round(after / header.frame_shift)}
        return cls(StepRecord("normalize-level", header.width, header.width, {"log_offset": log_offset, **reach}))

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return input_columns

    def apply(self, frames: Matrix) -> Matrix:
        power = mel_power(frames, self.log_offset)
        log_levels = np.log(power.mean(axis=1, keepdims=True) + LEAST_POWER)
        peaks = slide(np.maximum, repeat_edges(log_levels, self.context), self.peak_window)
        reference = np.exp(slide(np.add, peaks, self.glide_window) / np.float32(self.glide_window))
        return relative_spectra(power, reference)

    def frame_weights(self, frames: Matrix) -> Matrix:
        """Frames count by their amplitude, since later steps can no longer tell faint noise from the sound."""
        return np.sqrt(mel_power(frames, self.log_offset).mean(axis=1)) + LEAST_POWER
