"""Storing segments' margins once, where those of one recording overlap."""

from array import array
from collections.abc import Callable, Iterator

import numpy as np

from aclib.core.arrays import Matrix
from aclib.io.records import Header, Utterance

PAGE_VALUES = 1 << 17
MOST_PAGES = 1 << 10  # so that at most 512 MiB of margins wait


class _Page:
    """Consecutive frames of a recording, of which those in some margin are known."""

    def __init__(self, frames: int, width: int) -> None:
        self.rows = np.empty((frames, width), np.float32)
        self.is_known = np.zeros(frames, bool)


class SharedContext:
    """Lays margins on their recording's timeline, in any order, and writes each frame of that timeline once.

    Margins share only rows whose values are equal, so every margin reads back as it came, whatever made it.
    """

    def __init__(self, header: Header, write: Callable[[Matrix], None]) -> None:
        self._header = header
        self._write = write
        self._page_frames = max(1, PAGE_VALUES // header.width)
        self._rows_written = 0
        self._starts = array("q")  # for each key, of its left and its right margin among the written rows
        # The timeline that is not written yet.
        self._source = ""
        self._pages: dict[int, _Page] = {}
        self._waiting: list[tuple[int, int]] = []  # each margin's place in `_starts`, and its first frame

    def add(self, utterance: Utterance) -> None:
        left, right = utterance.margins
        self._starts.extend((0, 0))
        if not (left or right):
            return
        if utterance.source != self._source or len(self._pages) >= MOST_PAGES:
            self._write_timeline()
            self._source = utterance.source
        first_frame = round(min(max(utterance.start / self._header.frame_shift, 0), 2**62))
        if left:
            self._add_margin(len(self._starts) - 2, first_frame - left, utterance.padded[:left])
        if right:
            rows = utterance.padded[left + utterance.length :]
            self._add_margin(len(self._starts) - 1, first_frame + utterance.length, rows)

    def finish(self) -> np.ndarray:
        """Write what waits, and return the row at which each key's left and right margin start: (keys, 2)."""
        self._write_timeline()
        return np.array(self._starts, np.int64).reshape(-1, 2)

    def _add_margin(self, place: int, first_frame: int, rows: Matrix) -> None:
        if not self._lay(first_frame, rows):
            self._write_timeline()
            self._lay(first_frame, rows)
        self._waiting.append((place, first_frame))

    def _lay(self, first_frame: int, rows: Matrix) -> bool:
        """Put the rows on the timeline, unless they contradict what is there."""
        new_parts = []
        for page, span, part in self._parts(first_frame, rows):
            is_known = page.is_known[span]
            known = np.count_nonzero(is_known)
            if known == len(part):
                if (page.rows[span] != part).any():
                    return False
                continue
            if known and (page.rows[span][is_known] != part[is_known]).any():
                return False
            new_parts.append((page, span, part))
        for page, span, part in new_parts:
            page.rows[span] = part
            page.is_known[span] = True
        return True

    def _parts(self, first_frame: int, rows: Matrix) -> Iterator[tuple[_Page, slice, Matrix]]:
        """Yield each page that the rows touch, with their place in it and the rows that belong there."""
        while len(rows):
            number, offset = divmod(first_frame, self._page_frames)
            if number not in self._pages:
                self._pages[number] = _Page(self._page_frames, self._header.width)
            count = min(len(rows), self._page_frames - offset)
            yield self._pages[number], slice(offset, offset + count), rows[:count]
            first_frame, rows = first_frame + count, rows[count:]

    def _write_timeline(self) -> None:
        first_rows = {}
        for number, page in sorted(self._pages.items()):
            first_rows[number] = self._rows_written
            known = page.rows[page.is_known]
            self._write(known)
            self._rows_written += len(known)
        for place, first_frame in self._waiting:
            number, offset = divmod(first_frame, self._page_frames)
            self._starts[place] = first_rows[number] + int(np.count_nonzero(self._pages[number].is_known[:offset]))
        self._pages, self._waiting = {}, []
