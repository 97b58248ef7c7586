"""A table: its columns, what their headings say, and its rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.core.events import Seconds
from aclib.io.text import clean, parse_seconds
from aclib.io.tsv import unescaped

# The spellings of each unit of time, with how many of it make a second. None stands for a rate that tables do not give.
UNITS = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msecs?|millis|millisecs?|milliseconds?": 1e3,
    r"us|μs|usecs?|microseconds?": 1e6,
    r"ns|nanoseconds?": 1e9,
    r"mins?|minutes?": 1 / 60,
    r"h|hrs?|hours?": 1 / 3600,
    r"samples?|frames?": None,
}
NUMBER_AND_UNIT = re.compile(rf"(?P<number>[\d.,]+) ?(?P<unit>{'|'.join(UNITS)})")
CLOCK_FORMAT = re.compile(r"\W+(h+:)?m+:s+([.,]\w+)?\W*$")  # as in `Start (mm:ss)`

Line = tuple[int, list[str]]  # a row's number, and its cells


@dataclass(frozen=True)
class Heading:
    """`Begin Time (s)`, `begin_time` and `BeginTime` have one name, `begintime`."""

    text: str
    words: tuple[str, ...]  # in lower case, without the unit
    unit: str | None

    @property
    def name(self) -> str:
        return "".join(self.words)

    @property
    def units_per_second(self) -> float | None:
        return _units_per_second(self.unit or "s")

    def is_spelled(self, text: str) -> bool:
        """Whether `text` means this heading. It may leave out the unit."""
        other = parse_heading(text)
        return other.name == self.name and other.unit in (None, self.unit)


def _units_per_second(unit: str) -> float | None:
    return next(count for pattern, count in UNITS.items() if re.fullmatch(pattern, unit))


@lru_cache(maxsize=4096)
def parse_heading(text: str) -> Heading:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", clean(text))
    words = re.findall(r"[^\W_]+", CLOCK_FORMAT.sub("", spaced.casefold()))
    if len(words) > 1 and re.fullmatch("|".join(UNITS), words[-1]):
        return Heading(text, tuple(words[:-2] if words[-2] == "in" else words[:-1]), words[-1])
    return Heading(text, tuple(words), None)


@dataclass(frozen=True)
class Column:
    index: int
    heading: Heading

    def __str__(self) -> str:
        return repr(self.heading.text)


@dataclass(frozen=True)
class Row:
    line: int
    place: str
    cells: Sequence[str]

    def text(self, column: Column | None) -> str:
        """The cell, which is empty where there is no such column."""
        return unescaped(self.cells[column.index]) if column and column.index < len(self.cells) else ""

    def required(self, column: Column | None, what: str) -> str:
        if not self.text(column):
            raise AclibError(f"{self.place}: this row gives no {what}")
        return self.text(column)

    def seconds(self, column: Column, what: str) -> Seconds:
        """The time in the cell, whose own unit, as in `250 ms`, goes before the heading's."""
        text, units_per_second = self.required(column, what), column.heading.units_per_second
        if own := NUMBER_AND_UNIT.fullmatch(text):
            text, units_per_second = own["number"], _units_per_second(own["unit"])
        with concerning(self.place):
            if units_per_second is None:
                raise AclibError(f"{column} counts samples or frames, at a rate that is unknown; give seconds")
            if units_per_second > 1 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
                raise AclibError(f"in {text!r} the comma may mark thousands or decimals; save numbers without it")
            return parse_seconds(text) / (1 if ":" in text else units_per_second)


@dataclass(frozen=True)
class Sheet:
    path: str | Path
    place: str  # of the header
    columns: tuple[Column, ...]
    rows: tuple[Row, ...]

    @classmethod
    def of(cls, path: str | Path, header: Line, body: Iterable[Line]) -> "Sheet":
        number, headings = header
        width = max(index + 1 for index, heading in enumerate(headings) if heading)
        plain_headings = [heading.casefold() for heading in headings[:width]]
        rows = []
        for line, cells in body:
            if any(cells[len(headings) :]):
                raise AclibError(
                    f"{path}:{line}: {len(cells)} cells under {len(headings)} headings; "
                    "quote cells that hold the separator"
                )
            if [cell.casefold() for cell in cells[:width]] != plain_headings:  # joined files repeat the header
                rows.append(Row(line, f"{path}:{line}", cells))
        columns = tuple(Column(index, parse_heading(text)) for index, text in enumerate(headings))
        return cls(path, f"{path}:{number}", columns, tuple(rows))

    def column(self, name: str) -> Column | None:
        """The first column whose heading has that name, which may be a pattern."""
        return next((column for column in self.columns if re.fullmatch(name, column.heading.name)), None)

    def values(self, column: Column) -> list[str]:
        """The column's cells that are not empty."""
        return [text for row in self.rows if (text := row.text(column))]
