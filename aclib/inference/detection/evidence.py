"""From samples to each frame's level and smoothed class scores, for any kind of model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.features.frontend import FrontEnd
from aclib.features.pooling import slide
from aclib.inference.detection.grid import on_grid, padded
from aclib.steps.chain import Chain
from aclib.steps.step import Step

SAMPLES_AT_ONCE = 1 << 17
FRAMES_AT_ONCE = 1024
WINDOW_FRAMES_AT_ONCE = 2048
HOPS_PER_WINDOW, LONGEST_HOP_SECONDS = 4, 0.5
LONGEST_SMOOTHING_SECONDS = 1.0
UNRECORDED_CLIP_SECONDS = 4.0  # models of format 1 do not say how long their clips were
LOWEST_POWER = np.float32(1e-20)
# The last two columns, in dB from full scale: the level after pre-emphasis, which rumble hardly moves, and the level.
SHARP_LEVEL, LEVEL = -2, -1
FLAT_SHARE = 0.01  # of the power that stays unemphasised


class Evidence:
    """`steps` follow the front end, and the last one gives log scores and then familiarities."""

    def __init__(self, front_end: FrontEnd, steps: Sequence[Step], smoothing: float | None, silence: float) -> None:
        self._front_end, self._chain, self._silence = front_end, Chain(steps), silence
        records, shift = [step.record for step in steps], front_end.frame_shift
        typical = records[-1].history.get("median_frames", round(UNRECORDED_CLIP_SECONDS / shift))
        if smoothing is None:
            smoothing = min(LONGEST_SMOOTHING_SECONDS, typical * shift / 2)
        self._smoothing = 2 * round(smoothing / shift / 2) + 1
        context = self._chain.context
        trained = next(filter(None, (record.options.get("clip_frames") for record in records)), typical)
        self._window = 0 if context else min(trained, limits.CONTEXT_FRAMES)
        self._hop = max(1, min(self._window // HOPS_PER_WINDOW, round(LONGEST_HOP_SECONDS / shift)))
        before = (self._window - self._hop) // 2
        self._context = context or (before, self._window - self._hop - before)
        self.blur = max(self._context) + self._hop + self._smoothing // 2  # frames to which a sound spreads

    def rows(self, samples: Iterable[Matrix]) -> Iterator[Matrix]:
        """For each frame: log scores, familiarities and two levels. Empty blocks pass through."""
        front, half = self._front_end, self._smoothing // 2
        edge = front.length // 2 if front.centred else 0
        count = max(1, SAMPLES_AT_ONCE // front.fft_size)
        frames = on_grid(padded(samples, edge, edge, 0), self._features, front.length, front.shift, count)
        scores = self._by_window(frames) if self._window else reduce(_through_step, self._chain.steps, frames)
        return on_grid(padded(scores, half, half, -np.inf), self._smooth, self._smoothing, 1, FRAMES_AT_ONCE)

    def _features(self, samples: Matrix) -> Matrix:
        windows = self._front_end.windows(samples)
        centred = windows - windows.mean(axis=1, keepdims=True)
        changes, power = np.diff(windows), np.vecdot(centred, centred)
        powers = np.column_stack([np.vecdot(changes, changes) + FLAT_SHARE * power, power]) / windows.shape[1]
        return np.hstack([self._front_end.transform(samples), 10 * np.log10(powers + LOWEST_POWER)])

    def _by_window(self, frames: Iterable[Matrix]) -> Iterator[Matrix]:
        """Each window speaks for the hop in its middle. NaN marks the frames beyond the recording."""
        (before, after), hop = self._context, self._hop
        count = max(1, WINDOW_FRAMES_AT_ONCE // self._window)

        def compute(rows: Matrix) -> Matrix:
            windows = (rows[first : first + self._window] for first in range(0, count * hop, hop))
            scores = self._chain.summarize([window[~np.isnan(window[:, LEVEL]), :SHARP_LEVEL] for window in windows])
            levels = rows[before : before + count * hop, SHARP_LEVEL:]
            return np.column_stack([np.repeat(_finite(scores), hop, axis=0), levels]).reshape(count, hop, -1)

        for block in on_grid(padded(frames, before, after + hop - 1, np.nan), compute, self._window, hop, count):
            yield block[~np.isnan(block[..., LEVEL])] if len(block) else block

    def _smooth(self, rows: Matrix) -> Matrix:
        """Means over the frames that are not silent."""
        audible = rows[:, [LEVEL]] > self._silence
        sums = slide(np.add, np.where(audible, rows[:, :SHARP_LEVEL], 0), self._smoothing)
        counts = slide(np.add, audible.astype(np.float32), self._smoothing)
        return np.column_stack([sums / np.maximum(counts, 1), rows[self._smoothing // 2 :][: len(sums), SHARP_LEVEL:]])


def _through_step(frames: Iterator[Matrix], step: Step) -> Iterator[Matrix]:
    """Step by step, so that each repeats its own input's edge frames, as it did in training."""
    assert step.context is not None
    before, after = step.context
    count = max(FRAMES_AT_ONCE, 4 * (before + after))

    def compute(rows: Matrix) -> Matrix:
        outputs = _finite(step.apply(rows[:, :SHARP_LEVEL])[before:][:count])
        return np.hstack([outputs, rows[before:][:count, SHARP_LEVEL:]])

    return on_grid(padded(frames, before, after, None), compute, before + after + 1, 1, count)


def _finite(scores: Matrix) -> Matrix:
    if not np.isfinite(scores).all():
        raise AclibError("the model's scores for it are not finite")
    return scores
