"""Running steps one after another."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial, reduce

from aclib.core.arrays import Matrix
from aclib.io.records import Header, Utterance
from aclib.io.rows import Rows, blocks_of, lazy_if_long
from aclib.steps.step import BLOCK_VALUES, Step
from aclib.steps.streaming import Context, joined


class Chain:
    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps = tuple(steps)
        self.needs_whole = any(step.needs_whole for step in steps)
        self.pools = any(step.pools for step in steps)
        # Such steps share the device's buffers and streams, so only one thread may run them.
        self.on_device = any(step.on_device for step in steps)
        self.stride = math.prod(step.stride for step in steps)
        self._widest = max((max(step.input_width, step.output_width) for step in steps), default=1)

    @cached_property
    def context(self) -> Context:
        """The input frames that the frame steps read to either side, in whole strides."""
        before = after = 0
        frames_per_row = 1
        for step in self.steps:
            before += step.context[0] * frames_per_row
            after += step.context[1] * frames_per_row
            frames_per_row *= step.stride
        return self.rows_for(before) * self.stride, self.rows_for(after) * self.stride

    def rows_for(self, frames: int) -> int:
        """Return how many rows the frame steps make of so many frames."""
        return -(-frames // self.stride)

    def header(self, header: Header) -> Header:
        """Return the header of the output, given that of the input."""
        for step in self.steps:
            header = header.after(step.record, step.columns(header.columns))
        return header

    def apply(self, utterance: Utterance) -> Utterance:
        """Transform an utterance with its margins. A long result is computed as it is read."""
        if not self.needs_whole:
            return self._slide_over(utterance) if self.steps else utterance
        for needs_whole, steps in itertools.groupby(self.steps, lambda step: step.needs_whole):
            if not needs_whole:
                utterance = Chain(list(steps))._slide_over(utterance)
                continue
            for step in steps:
                # An utterance step sees the segment alone, as it would see a clip.
                utterance = replace(utterance, padded=step.apply(utterance.frames), margins=(0, 0))
        return utterance

    def frames_of(self, utterance: Utterance) -> Matrix:
        """Return the output for the utterance's own frames, computing no more of its margins than that needs."""
        if not self.needs_whole and any(utterance.margins):
            before, after = self.context
            utterance = _within(utterance, (before, after + self.stride - 1))
        return self.apply(utterance).frames

    def summarize(self, clips: Sequence[Matrix]) -> Matrix:
        """Return the mean output of each short clip: `(clips, values)`."""
        earlier = Chain(self.steps[:-1])
        return self.steps[-1].summarize([earlier.apply(Utterance("", clip, "")).frames for clip in clips])

    def stream(self, blocks: Iterable[Matrix], live: bool = False) -> Iterator[Matrix]:
        """Run over consecutive blocks of any size. With frame steps only, memory does not grow with the input."""
        if self.needs_whole:
            return iter([self.frames_of(Utterance("", joined(blocks), ""))])
        for step in self.steps:
            blocks = step.stream(blocks, live)
        return iter(blocks)

    def _slide_over(self, utterance: Utterance) -> Utterance:
        left, right = utterance.margins
        if left % self.stride:  # the first output row must start with the utterance's first frame
            left -= left % self.stride
            utterance = _within(utterance, (left, right))
        count = self.rows_for(len(utterance.padded))
        left_rows = left // self.stride
        right_rows = count - left_rows - self.rows_for(utterance.length)
        rows = lazy_if_long(count, self.steps[-1].output_width, partial(self._part, utterance.padded))
        return replace(utterance, padded=rows, margins=(left_rows, right_rows))

    def _part(self, frames: Rows, first: int, last: int) -> Matrix:
        """Return the output rows from `first` to `last`."""
        before, after = self.context
        low = max(0, first * self.stride - before)
        high = min(len(frames), last * self.stride + after)
        skipped = low // self.stride
        if (high - low) * self._widest <= BLOCK_VALUES:  # all at once, which spares a clip the loop
            rows = reduce(lambda rows, each: each.apply(rows), self.steps, frames[low:high])
        else:
            rows = joined(self.stream(blocks_of(frames, low, high)))
        return rows[first - skipped : last - skipped]


def _within(utterance: Utterance, most: Context) -> Utterance:
    """Cut the margins down to at most so many frames."""
    left, right = map(min, utterance.margins, most)
    first = utterance.margins[0] - left
    return replace(
        utterance, padded=utterance.padded[first : first + left + utterance.length + right], margins=(left, right)
    )
