"""Each frame's level and whether it is audible, carried through a model as the last columns of its rows."""

from collections.abc import Iterable, Iterator

import numpy as np

from aclib.core.arrays import Matrix, Samples
from aclib.features.frontend import FrontEnd
from aclib.features.pooling import slide
from aclib.inference.rules.rule import finite
from aclib.steps.step import Step
from aclib.steps.streaming import Context, Sliding, with_edges

# In dB from full scale: the level after pre-emphasis, which rumble hardly moves, and the level. Then 1 or 0.
SHARP_LEVEL, LEVEL, AUDIBLE = -3, -2, -1
FLAT_SHARE = 0.01  # of the power that stays unemphasised
LOWEST_POWER = np.float32(1e-20)

SILENCE_DB = -90.0  # one step of 16 bits
FAINT_DB = -60.0
RISE_DB = 3.0
FLOOR_SECONDS_BEFORE, FLOOR_SECONDS_AFTER, FLOOR_LASTS_SECONDS = 30.0, 0.5, 0.25


class FramesWithLevels(Sliding):
    """A front end whose frames are audible if they are louder than `silence`."""

    def __init__(self, front_end: FrontEnd, silence: float) -> None:
        self._front_end = front_end
        self._silence = silence

    @property
    def stride(self) -> int:
        return self._front_end.stride

    @property
    def span(self) -> int:
        return self._front_end.span

    def padded(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        return self._front_end.padded(blocks)

    def rows_at_once(self, live: bool) -> int:
        return self._front_end.rows_at_once(live)

    def transform(self, window: Samples) -> Matrix:
        frames = self._front_end.windows(window)
        centred = frames - frames.mean(axis=1, keepdims=True)
        changes = np.diff(frames)
        energy = np.vecdot(centred, centred)
        powers = np.column_stack([np.vecdot(changes, changes) + FLAT_SHARE * energy, energy]) / frames.shape[1]
        levels = 10 * np.log10(powers + LOWEST_POWER)
        return np.hstack([self._front_end.transform(window), levels, levels[:, 1:] > self._silence])


class HissGate(Sliding):
    """Silences a faint frame unless it rises above the recording's noise floor.

    A model that has never heard background would take a recorder's hiss for rain. A fixed level would drop faint calls.
    The floor is the peak of the quietest quarter of a second nearby.
    """

    def __init__(self, frame_shift: float) -> None:
        self._lasts = max(1, round(FLOOR_LASTS_SECONDS / frame_shift))
        self._context = round(FLOOR_SECONDS_BEFORE / frame_shift), round(FLOOR_SECONDS_AFTER / frame_shift)

    @property
    def context(self) -> Context:
        return self._context

    def padded(self, blocks: Iterable[Matrix]) -> Iterator[Matrix]:
        return with_edges(blocks, *self.context, value=np.inf)  # what lies beyond the recording is never its floor

    def transform(self, window: Matrix) -> Matrix:
        peaks = slide(np.maximum, np.ascontiguousarray(window[:, SHARP_LEVEL:AUDIBLE]), self._lasts)
        floors = slide(np.minimum, peaks, self.span - self._lasts + 1)
        rows = window[self.context[0] :][: len(floors)].copy()
        rises = (rows[:, SHARP_LEVEL:AUDIBLE] > floors + RISE_DB).any(axis=1)
        rows[:, AUDIBLE] *= rises | (rows[:, LEVEL] > FAINT_DB)
        return rows


class BesideLevels(Sliding):
    """A frame step that passes the levels on. It pads its own input, as it did in training."""

    def __init__(self, step: Step) -> None:
        self._step = step

    @property
    def context(self) -> Context:
        return self._step.context

    @property
    def stride(self) -> int:
        return self._step.stride

    def padded(self, blocks: Iterable[Matrix]) -> Iterator[Matrix]:
        return self._step.padded(blocks)

    def transform(self, window: Matrix) -> Matrix:
        outputs = finite(self._step.transform(np.ascontiguousarray(window[:, :SHARP_LEVEL])))
        levels = window[self.context[0] :, SHARP_LEVEL:][: len(outputs) * self.stride]
        return np.hstack([outputs, levels.reshape(len(outputs), self.stride, -1).max(axis=1)])
