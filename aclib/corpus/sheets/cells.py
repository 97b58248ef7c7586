"""Rows of cells, from delimited text, workbooks and JSON records."""

import csv
import datetime
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aclib.core.errors import AclibError, cause_of
from aclib.corpus.sheets.sheet import Line
from aclib.io.text import numbered_lines

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_ENDINGS = (".json", ".jsonl")
LONGEST_CELL = 1 << 26  # Label Studio puts all of a recording's events into one


def split_rows(path: str | Path, text: str, separator: str, first_line: int = 1, strict: bool = True) -> list[Line]:
    """The rows that hold anything, with their line numbers."""
    csv.field_size_limit(LONGEST_CELL)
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


def workbook_rows(path: str | Path) -> dict[str, list[Line]]:
    """The rows that hold anything, of each sheet by its name."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            grids = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in workbook.sheet_names
            }
    except CalamineError as error:
        raise AclibError(f"{path}: damaged, or no workbook: {cause_of(error)}") from None
    sheets = {}
    for name, grid in grids.items():
        rows = [(number, list(map(_as_text, cells))) for number, cells in enumerate(grid, 1)]
        sheets[name] = [(number, cells) for number, cells in rows if any(cells)]
    return sheets


def json_records(path: str | Path, text: str) -> list[tuple[int, Any]]:
    """The items of a .json file, or the lines of a .jsonl file, each with its number."""
    if Path(path).suffix.lower() == ".jsonl":
        return [(number, parse_json(f"{path}:{number}", line)) for number, line in numbered_lines(text)]
    content = parse_json(str(path), text)
    return list(enumerate(content if isinstance(content, list) else [content], 1))


def parse_json(place: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise AclibError(f"{place}: damaged, or not JSON: {cause_of(error)}") from None


def record_rows(records: Sequence[tuple[int, Any]]) -> list[Line]:
    """JSON objects as rows below a header of their keys. Anything else gives no rows."""
    if not records or not all(isinstance(record, dict) for _, record in records):
        return []
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    return [(1, keys), *((number, [_as_text(record.get(key)) for key in keys]) for number, record in records)]


def _as_text(value: object) -> str:
    """A cell as a CSV file would hold it."""
    match value:
        case None:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime.timedelta():
            minutes, seconds = divmod(value.total_seconds(), 60)
            return f"{minutes:.0f}:{seconds:09.6f}"
        case list() | dict():
            return json.dumps(value, ensure_ascii=False)
    return str(value).strip()
