"""From samples to each frame's smoothed class scores, familiarities and levels."""

from collections.abc import Iterable, Iterator

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix, Samples
from aclib.core.events import Seconds
from aclib.features.frontend import FrontEnd
from aclib.features.pooling import slide
from aclib.inference.rules.levels import (
    AUDIBLE,
    LEVEL,
    SHARP_LEVEL,
    SILENCE_DB,
    BesideLevels,
    FramesWithLevels,
    HissGate,
)
from aclib.inference.rules.rule import finite
from aclib.steps.chain import Chain
from aclib.steps.streaming import Context, Sliding, with_edges

WINDOW_FRAMES_AT_ONCE = 2048
HOPS_PER_WINDOW, LONGEST_HOP_SECONDS = 4, 0.5


class Windows(Sliding):
    """Runs a model that needs a whole clip on overlapping windows. Each speaks for the hop in its middle."""

    def __init__(self, chain: Chain, length: int, frame_shift: Seconds) -> None:
        self._chain = chain
        self._length = min(length, limits.CONTEXT_FRAMES)
        self._hop = max(1, min(self._length // HOPS_PER_WINDOW, round(LONGEST_HOP_SECONDS / frame_shift)))

    @property
    def stride(self) -> int:
        return self._hop

    @property
    def context(self) -> Context:
        before = (self._length - self._hop) // 2
        return before, self._length - self._hop - before

    def padded(self, blocks: Iterable[Matrix]) -> Iterator[Matrix]:
        """NaN marks the frames beyond the recording."""
        return with_edges(blocks, self.context[0], self.context[1] + self._hop - 1, value=np.nan)

    def rows_at_once(self, live: bool) -> int:
        return max(1, WINDOW_FRAMES_AT_ONCE // self._length)

    def transform(self, window: Matrix) -> Matrix:
        """Return `(windows, hop, values)`: each window's scores beside the levels of each frame in its hop."""
        starts = range(0, len(window) - self._length + 1, self._hop)
        clips = [window[start : start + self._length] for start in starts]
        scores = finite(self._chain.summarize([clip[~np.isnan(clip[:, LEVEL]), :SHARP_LEVEL] for clip in clips]))
        levels = window[self.context[0] :, SHARP_LEVEL:][: len(clips) * self._hop]
        return np.hstack([np.repeat(scores, self._hop, axis=0), levels]).reshape(len(clips), self._hop, -1)

    def stream(self, blocks: Iterable[Matrix], live: bool = False) -> Iterator[Matrix]:
        """Yield a row for each frame of the recording."""
        for block in super().stream(blocks, live):
            yield block[~np.isnan(block[..., LEVEL])] if len(block) else block


class Smoothing(Sliding):
    """The mean scores of the audible frames within an odd window."""

    def __init__(self, seconds: Seconds, frame_shift: Seconds) -> None:
        self._half = round(seconds / frame_shift / 2)

    @property
    def context(self) -> Context:
        return self._half, self._half

    def padded(self, blocks: Iterable[Matrix]) -> Iterator[Matrix]:
        return with_edges(blocks, *self.context, value=0)

    def transform(self, window: Matrix) -> Matrix:
        audible = window[:, [AUDIBLE]]
        sums = slide(np.add, window[:, :SHARP_LEVEL] * audible, self.span)
        counts = slide(np.add, audible, self.span)
        return np.hstack([sums / np.maximum(counts, 1), window[self._half :][: len(sums), SHARP_LEVEL:]])


class Evidence:
    def __init__(
        self,
        front_end: FrontEnd,
        chain: Chain,
        clip_frames: int,
        smoothing: Seconds,
        silence: float | None,
        gates_hiss: bool,
    ) -> None:
        """`clip_frames` is the window of a chain that needs a whole clip."""
        shift = front_end.frame_shift
        self._stages: list[Sliding] = [FramesWithLevels(front_end, SILENCE_DB if silence is None else silence)]
        if gates_hiss:
            self._stages.append(HissGate(shift))
        if chain.needs_whole:
            windows = Windows(chain, clip_frames, shift)
            self._stages.append(windows)
            self.frame_shift = shift
            reach = max(windows.context) + windows.stride
        else:
            self._stages += map(BesideLevels, chain.steps)
            self.frame_shift = shift * chain.stride
            reach = max(chain.context) // chain.stride + 1
        self._stages.append(Smoothing(smoothing, self.frame_shift))
        self.first_centre = front_end.first_centre + (self.frame_shift - shift) / 2
        self.blur = reach + self._stages[-1].context[0]  # the rows to which a sound spreads

    def rows(self, samples: Iterable[Samples]) -> Iterator[Matrix]:
        """Yield blocks of rows: log scores, familiarities, and the columns of `levels`. Pauses pass through."""
        blocks = iter(samples)
        for stage in self._stages:
            blocks = stage.stream(blocks, live=True)
        return blocks
