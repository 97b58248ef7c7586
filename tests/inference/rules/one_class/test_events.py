"""The event finder, on scores that are written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclib.inference.options import DetectionOptions
from aclib.inference.rules.one_class.events import EventFinder

# One character is a frame of 0.1 s: its best class, that one's lead and familiarity, and its level.
FRAMES = {
    "A": (0, 5, 1.0, -20),
    "B": (1, 5, 1.0, -20),
    "a": (0, 5, 0.5, -20),  # enough to continue an event, but not to make one
    "q": (0, 5, 1.0, -40),  # heard as A, but as quiet as the surroundings
    "?": (0, 5, 0.1, -20),
    "=": (0, 0.01, 1.0, -20),
    "-": (2, 5, 1.0, -40),
    ".": (0, 5, 1.0, -90),
}


def events(text, cuts=(), **options):
    rows = np.zeros((len(text), 9), np.float32)
    for row, (best, lead, familiarity, level) in zip(rows, map(FRAMES.get, text), strict=True):
        row[[best, 3 + best, 6, 7, 8]] = lead, familiarity, level, level, level > -60
    wanted = DetectionOptions(**{"threshold": 0.5, "familiarity": 0.7, "min_gap": 0.2, "min_duration": 0.15} | options)
    finder = EventFinder(("x", "y", "Background"), wanted, 0.1, 0.05, blur=4)
    return [(round(10 * e.onset), round(10 * e.offset), e.label) for e in finder.events(np.split(rows, sorted(cuts)))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AAA", [(0, 3, "x")]),
        ("...---???===aaa", []),
        ("..AA..AA...AA", [(2, 8, "x"), (11, 13, "x")]),
        ("AABBB.AA", [(0, 2, "x"), (2, 5, "y"), (6, 8, "x")]),
        ("...A...", []),
        ("???aaAaa???", [(3, 8, "x")]),
        ("---qqqAAAAqq---", [(6, 10, "x")]),
        ("---qqqqqqqq---", [(3, 11, "x")]),
    ],
)
def test_rules(text, expected):
    assert events(text) == expected


@given(st.text("".join(FRAMES) + "AAqq", min_size=1, max_size=60), st.lists(st.integers(0, 60), max_size=8))
def test_events_never_overlap_and_do_not_depend_on_the_blocks(text, cuts):
    found = events(text)
    assert events(text, cuts) == found
    times = [time for onset, offset, _ in found for time in (onset, offset)]
    assert times == sorted(times)
    assert all(0 <= time <= len(text) for time in times)
