"""Tables with a header, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from aclib.core.errors import AclibError
from aclib.io.text import read_text

SEPARATORS = "\t,;|"
LINES_ABOVE_HEADER = 50
FILE_HEADINGS = ("file", "filename", "file_name", "path", "filepath", "file_path", "audio", "recording", "video")
LABEL_HEADINGS = ("label", "event_label", "class", "category", "class_name", "event", "concept", "annotation")
ONSET_HEADINGS = ("onset", "start", "start_time", "begin", "begin_time")
OFFSET_HEADINGS = ("offset", "end", "end_time", "stop")


@dataclass(frozen=True)
class Row:
    path: str | Path
    line: int
    cells: dict[str, str]  # by the names that the caller gave; optional columns may be absent

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    def __getitem__(self, name: str) -> str:
        if not self.cells[name]:
            raise AclibError(f"{self.place}: the {name} is empty")
        return self.cells[name]


Columns = Mapping[str, Sequence[str]]  # a name, and the headings that mean it, best first


def read_sheet(path: str | Path, required: Columns, optional: Columns | None = None) -> list[Row]:
    rows = find_sheet(path, read_text(path), required, optional)
    if rows is None:
        wanted = "; ".join(f"{name} ({', '.join(headings)})" for name, headings in required.items())
        raise AclibError(f"{path}: no header line names these columns: {wanted}")
    return rows


def find_sheet(path: str | Path, text: str, required: Columns, optional: Columns | None = None) -> list[Row] | None:
    """The rows below the first line that has all the required headings, which also reveals the separator."""
    lines = text.split("\n")
    for above, line in enumerate(lines[:LINES_ABOVE_HEADER]):
        for separator in SEPARATORS:
            cells = split_rows(path, line, separator, strict=False)
            headings = [_plain(cell) for cell in cells[0][1]] if cells else []
            if not all(set(names) & set(headings) for names in required.values()):
                continue
            places = {}
            for name, names in {**required, **(optional or {})}.items():
                if heading := next((heading for heading in names if heading in headings), None):
                    if headings.count(heading) > 1:
                        raise AclibError(f"{path}:{above + 1}: two columns are headed {heading!r}")
                    places[name] = headings.index(heading)
            body = split_rows(path, "\n".join(lines[above + 1 :]), separator, first_line=above + 2)
            return [
                _row(path, number, cells, places, len(headings))
                for number, cells in body
                if [_plain(cell) for cell in cells] != headings  # files joined together repeat the header
            ]
    return None


def split_rows(
    path: str | Path, text: str, separator: str, first_line: int = 1, strict: bool = True
) -> list[tuple[int, list[str]]]:
    """The rows that hold anything, with their line numbers."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    rows, number = [], first_line
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append((number, stripped))
            number = first_line + reader.line_num
    except csv.Error as error:
        raise AclibError(f"{path}:{number}: a quote is misplaced or a cell is too long ({error})") from None
    return rows


def _plain(heading: str) -> str:
    """`Begin Time (s)` and `begin_time` are one heading."""
    return re.sub(r"[\W_]+", "_", re.sub(r"[(\[](s|sec|secs|seconds)[)\]]", "", heading.casefold())).strip("_")


def _row(path: str | Path, line: int, cells: list[str], places: Mapping[str, int], width: int) -> Row:
    if any(cells[width:]):
        raise AclibError(
            f"{path}:{line}: {len(cells)} cells under {width} headings; quote cells that hold the separator"
        )
    return Row(path, line, {name: cells[index] if index < len(cells) else "" for name, index in places.items()})
