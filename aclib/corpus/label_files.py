"""Label files, and the other `KEY VALUE` files of a data directory."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from aclib.core.errors import AclibError
from aclib.core.targets import class_name
from aclib.corpus.sheets import Roles, Sheet, TableReader
from aclib.corpus.sheets.cells import WORKBOOK_ENDINGS, split_rows
from aclib.corpus.sheets.label_cells import labels_in_cells
from aclib.corpus.sheets.roles import KEY_HEADINGS, best_column, rank
from aclib.corpus.sheets.sheet import Heading, parse_heading
from aclib.io.text import clean, keyed_lines, numbered_lines


def read_tags(path: str | Path) -> dict[str, tuple[str, ...]]:
    """Each key's labels. A key has one line for each."""
    lines_of: dict[str, dict[str, int]] = defaultdict(dict)
    for number, line in _lines(path, "label"):
        [(key, (_, text))] = keyed_lines(path, [(number, line)], "label").items()
        label = class_name(clean(text))
        if label in lines_of[key]:
            raise AclibError(f"{path}:{number}: the key {key} is already on line {lines_of[key][label]}")
        lines_of[key][label] = number
    return {key: tuple(sorted(labels)) for key, labels in lines_of.items()}


def read_values(path: str | Path, what: str) -> dict[str, str]:
    """Each key's one value: its `fold` or its `source`."""
    return {key: clean(value) for key, (_, value) in keyed_lines(path, _lines(path, what), what).items()}


def _lines(path: str | Path, what: str) -> list[tuple[int, str]]:
    """Numbered lines of `KEY VALUE`, also where a spreadsheet saved the two as columns."""

    def is_header(headings: Sequence[Heading]) -> bool:
        return any(h.name in KEY_HEADINGS for h in headings) and any(rank(h, what) is not None for h in headings)

    reader = TableReader()
    sheet = reader.find(path, is_header)
    text = "" if sheet or Path(path).suffix.lower() in WORKBOOK_ENDINGS else reader.text(path)
    lines = list(numbered_lines(text))
    if sheet:
        lines = _lines_of_sheet(sheet, what)
    elif separator := _separator(path, [line for _, line in lines]):
        lines = [_line(path, number, cells) for number, cells in split_rows(path, text, separator)]
    elif lines and len(words := lines[0][1].split()) == 2 and is_header(list(map(parse_heading, words))):
        lines = lines[1:]
    if not lines:
        raise AclibError(f"{path}: the file has no {what}s")
    return lines


def _lines_of_sheet(sheet: Sheet, what: str) -> list[tuple[int, str]]:
    key = next(filter(None, map(sheet.column, KEY_HEADINGS)))
    value = best_column(sheet, what, sheet.columns)
    several = labels_in_cells(sheet, Roles(label=value)) if what == "label" else {}
    return [
        _line(sheet.path, row.line, [row.required(key, "key"), text])
        for row in sheet.rows
        for text in several.get(row.text(value)) or [row.required(value, what)]
    ]


def _separator(path: str | Path, lines: list[str]) -> str | None:
    """The comma, semicolon or tab that ends every line's key, if there is one."""
    for separator in ";,":
        if lines and all(re.match(rf"[^\s{separator}]* ?{separator}", line) for line in lines):
            # `a,b dog` could be a Kaldi key with a comma in it; `a,dog` could not.
            if any(re.fullmatch(rf"\S+|[^\s{separator}]* ?{separator}[\s\"].*", line) for line in lines):
                return separator
            raise AclibError(f"{path}: does {separator!r} or a space end each key? Add a header line, key and label")
    # Among tabbed lines, a first one without a tab is more likely a title than an entry.
    return "\t" if lines and all("\t" in line for line in lines[len(lines) > 2 :]) else None


def _line(path: str | Path, number: int, cells: list[str]) -> tuple[int, str]:
    key, rest = cells[0], [cell for cell in cells[1:] if cell]
    if len(key.split()) != 1:
        raise AclibError(
            f"{path}:{number}: the key {key[:80]!r} is empty or holds a space; a title needs a header line below it"
        )
    if any(rest[1:]):
        raise AclibError(f"{path}:{number}: {len(cells)} columns, where a key and one value belong")
    return number, " ".join([key, *rest[:1]])
