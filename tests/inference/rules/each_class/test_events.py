"""The event finder, on probabilities that are written out."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclib.inference.rules.each_class.events import Contours, EventFinder
from aclib.steps.history import Decision
from aclib.steps.streaming import PAUSE

DECISION = Decision(threshold=0.6, tag_threshold=0.6, smoothing=0, peak_share=0.7, peak_reach=0.2)


def events(*texts, cuts=(), decision=DECISION, min_gap=0, **options):
    """A text is one class; each digit is a probability in tenths, for 0.1 s."""
    probabilities = np.array([[int(digit) / 10 + 1e-3 for digit in text] for text in texts], np.float32).T
    evidence = np.hstack([np.log(probabilities), np.ones_like(probabilities)])
    decisions = [replace(decision, min_gap=min_gap)] * len(texts)
    blocks = Contours(decisions, 0.1).stream(
        [block for part in np.split(evidence, sorted(cuts)) for block in (part, PAUSE)], live=True
    )
    finder = EventFinder("xy"[: len(texts)], decisions, 0.5, 0.0, 0.1, **options)
    return [
        (round(10 * e.onset), e.offset if e.offset == math.inf else round(10 * e.offset), e.label)
        for e in finder.events(blocks)
    ]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("0099900", {}, [(2, 5)]),
        ("0055500", {}, []),
        ("0056500", {}, [(2, 5)]),  # it lasts while it stays near its peak
        ("9969900", {}, [(0, 2), (3, 5)]),  # a dip parts two calls, although it reaches the threshold
        ("9969900", {"min_gap": 0.1}, [(0, 5)]),
        ("9009990", {"min_duration": 0.2}, [(3, 6)]),
        ("0009000", {"decision": Decision(0.6, 0.6, 0.2, 0.7, 0.2)}, []),  # smoothed away
    ],
)
def test_rules(text, options, expected):
    assert [event[:2] for event in events(text, **options)] == expected


def test_classes_overlap():
    assert events("0999900", "0009999") == [(1, 5, "x"), (3, 7, "y")]


TEXTS = st.integers(1, 40).flatmap(
    lambda size: st.lists(st.text("0003699", min_size=size, max_size=size), min_size=2, max_size=2)
)


@given(TEXTS, st.lists(st.integers(0, 40), max_size=6), st.sampled_from([0, 0.2]))
def test_pauses_change_no_event_and_each_is_announced_once_before_it_ends(texts, cuts, gap):
    whole = events(*texts, min_gap=gap)
    live = events(*texts, cuts=cuts, min_gap=gap, onsets=True)
    assert sorted(event for event in live if event[1] < math.inf) == sorted(whole)
    assert len(live) == 2 * len(whole)
    assert all(
        live.index((onset, math.inf, label)) < live.index((onset, offset, label)) for onset, offset, label in whole
    )
