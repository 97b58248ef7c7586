"""The one sliding loop, and chains with strides."""

from dataclasses import dataclass

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from aclib.io.records import Header, Utterance
from aclib.steps.chain import Chain
from aclib.steps.step import Step
from aclib.steps.streaming import PAUSE, joined, mirrored


@dataclass(frozen=True)
class SumOptions:
    before: int
    after: int
    stride: int
    rows_at_once: int


class Sums(Step):
    kind = "sums"
    options_type = SumOptions
    output_width = 1
    marks_places = False
    context = property(lambda self: (self.options.before, self.options.after))
    stride = property(lambda self: self.options.stride)

    def rows_at_once(self, live):
        return self.options.rows_at_once

    def transform(self, window):
        assert (len(window) - self.span) % self.stride == 0
        sums = sliding_window_view(window, self.span, axis=0)[:: self.stride].sum(axis=2)
        if self.marks_places:
            assert len(sums) == self.options.rows_at_once
            sums += 10_000 * np.arange(len(sums))[:, None]
        return sums


def plain_sums(frames, options):
    last = len(frames) - 1
    offsets = range(-options.before, options.stride + options.after)
    starts = range(0, len(frames), options.stride)
    return np.float32([sum(frames[min(max(start + offset, 0), last)] for offset in offsets) for start in starts])


OPTIONS = st.builds(SumOptions, st.integers(0, 4), st.integers(0, 4), st.integers(1, 3), st.integers(1, 6))
CUTS = st.lists(st.integers(0, 50), max_size=8).map(sorted)


def ramp(length):
    return np.arange(1, length + 1, dtype=np.float32)[:, None]


@given(st.integers(1, 50), CUTS, OPTIONS)
def test_live_input_gives_each_row_once_from_one_place_in_one_shape(length, cuts, options):
    step = Sums.of(1, options)
    step.marks_places = True
    blocks = [block for part in np.split(ramp(length), cuts) for block in (part, PAUSE)]
    expected = plain_sums(ramp(length), options)
    places = np.arange(len(expected))[:, None] % options.rows_at_once
    np.testing.assert_array_equal(joined(step.stream(blocks, live=True)), expected + 10_000 * places)


@given(st.integers(1, 50), CUTS, st.lists(OPTIONS, min_size=1, max_size=3), st.booleans())
def test_a_chain_in_blocks_gives_the_whole_result(length, cuts, options, live):
    chain, expected = Chain([Sums.of(1, own) for own in options]), ramp(length)
    for own in options:
        assert Sums.of(1, own).apply(expected).tolist() == plain_sums(expected, own).tolist()
        expected = plain_sums(expected, own)
    np.testing.assert_array_equal(joined(chain.stream(np.split(ramp(length), cuts), live)), expected)
    assert chain.header(Header(1, 0.5)).frame_shift == 0.5 * np.prod([own.stride for own in options])


@given(st.integers(1, 20), st.integers(0, 30), st.integers(0, 30), st.lists(OPTIONS, min_size=1, max_size=2))
def test_a_segment_starts_on_its_own_first_frame_and_reads_its_margins(monkeypatch, length, left, right, options):
    monkeypatch.setattr("aclib.io.rows.BLOCK_VALUES", 3)  # so that the result is computed in parts
    monkeypatch.setattr("aclib.steps.chain.BLOCK_VALUES", 9)
    chain = Chain([Sums.of(1, own) for own in options])
    frames = ramp(left + length + right)
    expected = frames[left % chain.stride :]
    for own in options:
        expected = plain_sums(expected, own)
    expected = expected[left // chain.stride :][: -(-length // chain.stride)]
    segment = Utterance("key", frames, "source", margins=(left, right))
    np.testing.assert_array_equal(chain.apply(segment).frames, expected)
    np.testing.assert_array_equal(chain.frames_of(segment), expected)


@given(st.integers(1, 20), CUTS, st.integers(0, 25), st.integers(0, 25))
def test_mirroring_in_blocks_is_numpys(length, cuts, before, after):
    expected = np.pad(ramp(length), ((before, after), (0, 0)), "symmetric")
    np.testing.assert_array_equal(joined(mirrored(np.split(ramp(length), cuts), before, after)), expected)
