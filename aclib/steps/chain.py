"""Running steps one after another."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from aclib.core.arrays import Matrix
from aclib.io.records import Header, Utterance
from aclib.io.rows import Rows, blocks_of, lazy_if_long
from aclib.steps.step import Context, Step

BLOCK_VALUES = 5 << 20  # so that a block of long rows passes in one piece with its context


class Chain:
    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps = tuple(steps)

    @property
    def context(self) -> Context | None:
        """Frames needed to either side, or None if a step needs the whole utterance."""
        contexts = [step.context for step in self.steps if step.context is not None]
        if len(contexts) < len(self.steps):
            return None
        return sum(left for left, _ in contexts), sum(right for _, right in contexts)

    @property
    def on_device(self) -> bool:
        """Such steps share the device's buffers and streams, so only one thread may run them."""
        return any(step.on_device for step in self.steps)

    def header(self, header: Header) -> Header:
        """The header of the output, given that of the input."""
        for step in self.steps:
            steps = (*header.steps, step.record)
            header = Header(step.record.output_width, header.frame_shift, step.columns(header.columns), steps)
        return header

    def apply(self, utterance: Utterance) -> Utterance:
        run: list[Step] = []
        for step in self.steps:
            if step.context is not None:
                run.append(step)
                continue
            # An utterance step sees the segment alone, as it would see a clip.
            frames = Chain(run).apply(utterance).frames
            utterance, run = replace(utterance, padded=step.apply(frames), margins=(0, 0)), []
        if not run:
            return utterance
        chain, rows = Chain(run), utterance.padded
        return replace(
            utterance, padded=lazy_if_long(len(rows), run[-1].record.output_width, partial(chain._part, rows))
        )

    def frames_of(self, utterance: Utterance) -> Matrix:
        """The output for the utterance's own frames, computing no more of its margins than that needs."""
        if (context := self.context) is not None:
            left, right = map(min, utterance.margins, context)
            end = len(utterance.padded) - utterance.margins[1] + right
            padded = utterance.padded[utterance.margins[0] - left : end]
            utterance = replace(utterance, padded=padded, margins=(left, right))
        return self.apply(utterance).frames

    def summarize(self, clips: Sequence[Matrix]) -> Matrix:
        """The mean output of each short clip."""
        earlier = Chain(self.steps[:-1])
        return self.steps[-1].summarize([earlier.apply(Utterance("", clip, "")).frames for clip in clips])

    def _part(self, rows: Rows, first: int, last: int) -> Matrix:
        """Of the frame steps' output for `rows`."""
        assert self.context is not None
        low, high = max(0, first - self.context[0]), min(len(rows), last + self.context[1])
        blocks = list(self.stream(blocks_of(rows, low, high)))
        return (blocks[0] if len(blocks) == 1 else np.concatenate(blocks))[first - low : last - low]

    def stream(self, blocks: Iterable[Matrix]) -> Iterator[Matrix]:
        """Run frame steps over consecutive blocks of any size, in bounded memory."""
        widest = max((step.record.output_width for step in self.steps), default=1)
        for step in self.steps:
            blocks = _stream_step(step, blocks, max(1, BLOCK_VALUES // widest))
        return iter(blocks)


def _stream_step(step: Step, blocks: Iterable[Matrix], size: int) -> Iterator[Matrix]:
    assert step.context is not None
    left, right = step.context
    size = max(size, left + right)
    waiting: list[Matrix] = []
    count, done = 0, 0  # the first `done` waiting frames are only context
    for block in blocks:
        waiting.append(block)
        count += len(block)
        while count > done + size + right:
            frames = waiting[0] if len(waiting) == 1 else np.concatenate(waiting)
            yield step.apply(frames[: done + size + right])[done : done + size]
            waiting = [frames[done + size - left :]]
            count, done = len(waiting[0]), left
    if count > done:
        yield step.apply(waiting[0] if len(waiting) == 1 else np.concatenate(waiting))[done:]
