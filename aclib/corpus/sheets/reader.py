"""Finding the table in a file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.corpus.sheets.cells import (
    JSON_ENDINGS,
    WORKBOOK_ENDINGS,
    json_records,
    record_rows,
    split_rows,
    workbook_rows,
)
from aclib.corpus.sheets.roles import HEADINGS, Roles, assign_roles, check_nothing_is_ignored, rank
from aclib.corpus.sheets.sheet import Column, Heading, Line, Sheet, parse_heading
from aclib.io.media import is_media_name
from aclib.io.text import is_seconds, read_text

SEPARATORS = "\t,;|"
LINES_ABOVE_HEADER = 50
ROLES = (*HEADINGS, "labels")  # `labels` is a label column whose cells are certainly lists

HeaderScore = Callable[[Sequence[Heading]], int]  # how surely a row is the header; 0 if it is not


class TableReader:
    """Reads the tables of one command, with the user's choice of columns and encoding."""

    def __init__(self, columns: Mapping[str, str] | None = None, encoding: str = "utf-8") -> None:
        """`columns` gives the headings of some roles. An empty heading says that no column has that role."""
        self.columns, self.encoding = dict(columns or {}), encoding
        if unknown := sorted(set(self.columns) - set(ROLES)):
            raise AclibError(f"--columns: {unknown[0]!r} is not one of {', '.join(ROLES)}")
        self._unmatched = {role for role, heading in self.columns.items() if heading}
        self._said: set[str] = set()
        self._last_text: tuple[str, str] | None = None

    def text(self, path: str | Path) -> str:
        """The last file's text is kept, since it may come from a pipe, which cannot be read twice."""
        if self._last_text is None or self._last_text[0] != str(path):
            self._last_text = str(path), read_text(path, self.encoding)
        return self._last_text[1]

    def find(self, path: str | Path, score: HeaderScore | None = None) -> Sheet | None:
        """The table below the row that is most like a header, if any row is."""
        ending, score = Path(path).suffix.lower(), score or self._roles_named
        if ending in WORKBOOK_ENDINGS:
            found = {
                name: sheet for name, rows in workbook_rows(path).items() if (sheet := _in_rows(path, rows, score))
            }
            if len(found) > 1:
                raise AclibError(f"{path}: the sheets {' and '.join(found)} each hold a table; save them apart")
            return next(iter(found.values()), None)
        if ending in JSON_ENDINGS:
            return _in_rows(path, record_rows(json_records(path, self.text(path))), score, rows_above=0)
        return _in_text(path, self.text(path), score)

    def read(self, path: str | Path, headings: Mapping[str, str]) -> tuple[Sheet, dict[str, Column]]:
        """A table of a known layout, and its column for each name in `headings`."""

        def has_all(found: Sequence[Heading]) -> bool:
            return all(any(heading.is_spelled(wanted) for heading in found) for wanted in headings.values())

        sheet = self.find(path, has_all)
        if sheet is None:
            raise AclibError(f"{path}: no header line names the columns {', '.join(headings.values())}")
        return sheet, {name: _headed(sheet, wanted)[0] for name, wanted in headings.items()}

    def roles(self, sheet: Sheet) -> Roles:
        """A chosen heading counts in each table that has it; `finish` checks that one did."""
        chosen: dict[str, Column | None] = {}
        for role, heading in self.columns.items():
            if not heading:
                chosen[role] = None
            elif columns := _headed(sheet, heading):
                chosen[role] = columns[0]
                self._unmatched.discard(role)
        return assign_roles(sheet, chosen)

    def accept(self, sheet: Sheet, roles: Roles) -> None:
        """Check that these roles leave nothing important unread, and tell the user what they are."""
        check_nothing_is_ignored(sheet, roles)
        taken = [f"{role} from {column}" for role, column in roles.columns.items()]
        self.say_once(sheet.path, "taking " + ", ".join(taken))

    def say_once(self, path: str | Path, message: str) -> None:
        """Say it of the first table only, since a folder may hold thousands that are alike."""
        if message not in self._said:
            self._said.add(message)
            log.info("%s: %s", path, message)

    def finish(self) -> None:
        for role in sorted(self._unmatched):
            raise AclibError(f"--columns {role}={self.columns[role]}: no table has a column of that heading")

    def _roles_named(self, headings: Sequence[Heading]) -> int:
        """A header names two roles, or a file or label among other columns. Numbers and files suggest data."""
        if any(is_media_name(heading.text) for heading in headings):
            return 0
        roles = {role for role in HEADINGS for heading in headings if rank(heading, role) is not None}
        roles |= {role for role, text in self.columns.items() if text and any(h.is_spelled(text) for h in headings)}
        if any(is_seconds(heading.text) for heading in headings) and not {"file", "onset"} <= roles:
            return 0
        return len(roles) if len(roles) > 1 or (roles & {"file", "label"} and len(headings) > 1) else 0


def _in_text(path: str | Path, text: str, score: HeaderScore) -> Sheet | None:
    """The header also reveals the separator. Spaces separate only where nothing else does."""
    lines = text.split("\n")
    tops = [(number, line) for number, line in enumerate(lines[:LINES_ABOVE_HEADER], 1) if line.strip()]
    for separators, least in ((SEPARATORS, 1), (" ", 3)):
        candidates = [
            (score(_headings(cells)), -number, separator, cells)
            for number, line in tops
            for separator in separators
            if separator in line
            for _, cells in split_rows(path, line, separator, strict=False)
        ]
        best, above, separator, cells = max(candidates, key=lambda candidate: candidate[:2], default=(0, 0, "", []))
        if best >= least:
            number = -above
            return Sheet.of(path, (number, cells), split_rows(path, "\n".join(lines[number:]), separator, number + 1))
    return None


def _in_rows(
    path: str | Path, rows: Sequence[Line], score: HeaderScore, rows_above: int = LINES_ABOVE_HEADER
) -> Sheet | None:
    scores = [score(_headings(cells)) for _, cells in rows[: rows_above + 1]]
    if not any(scores):
        return None
    header = scores.index(max(scores))
    return Sheet.of(path, rows[header], rows[header + 1 :])


def _headings(cells: Iterable[str]) -> list[Heading]:
    return [parse_heading(cell) for cell in cells if cell]


def _headed(sheet: Sheet, text: str) -> list[Column]:
    """The columns that `text` may mean, with an exact match first."""
    columns = [column for column in sheet.columns if column.heading.is_spelled(text)]
    return sorted(columns, key=lambda column: column.heading.text != text)
