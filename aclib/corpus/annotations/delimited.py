"""Events in CSV or TSV, and Audacity's label tracks."""

from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log
from aclib.corpus.annotations.events import Event, make_event
from aclib.corpus.sheets import (
    FILE_HEADINGS,
    LABEL_HEADINGS,
    OFFSET_HEADINGS,
    ONSET_HEADINGS,
    Row,
    find_sheet,
    split_rows,
)
from aclib.io.text import numbered_lines, parse_seconds, read_text

COLUMNS = {"onset": ONSET_HEADINGS, "offset": OFFSET_HEADINGS, "label": LABEL_HEADINGS}


def read_delimited(path: Path) -> list[Event]:
    events, eventless = read_events_and_eventless(path)
    for row in eventless:
        log.info("%s: %s has no events, so it is left out", row.place, row.cells.get("file") or "this row")
    return events


def read_events_and_eventless(path: Path) -> tuple[list[Event], list[Row]]:
    """The events, and the rows that only name a recording."""
    text = read_text(path)
    rows = find_sheet(path, text, COLUMNS, {"file": FILE_HEADINGS})
    events, eventless = [], []
    for row in _rows_without_header(path, text) if rows is None else rows:
        if not any(row.cells[name] for name in COLUMNS):
            eventless.append(row)
            continue
        recording, times = row["file"] if "file" in row.cells else None, (row["onset"], row["offset"])
        with concerning(row.place):
            onset, offset = map(parse_seconds, times)
        events.append(make_event(row.place, recording, onset, offset, row.cells["label"]))
    return events, eventless


def _rows_without_header(path: Path, text: str) -> list[Row]:
    first_line = next((line for _, line in numbered_lines(text) if line.strip(",;")), "")
    separator = next((separator for separator in "\t;," if separator in first_line), "\t")
    if not first_line:
        return []
    if separator == "\t" and _is_time(first_line.split("\t")[0]) and not _is_time([*first_line.split("\t"), "", ""][2]):
        return _audacity_rows(path, text)
    lines = split_rows(path, text, separator)
    names = ("file", *COLUMNS) if max((len(cells) for _, cells in lines), default=0) > 3 else tuple(COLUMNS)
    rows = []
    for number, cells in lines:
        row = Row(path, number, dict(zip(names, [*cells, "", "", ""], strict=False)))
        if any(cells[len(names) :]) or (row.cells["onset"] and not _is_time(row.cells["onset"])):
            raise AclibError(
                f"{row.place}: no header names the columns file, onset, offset and label, "
                "and this line does not hold just those, in that order"
            )
        rows.append(row)
    return rows


def _audacity_rows(path: Path, text: str) -> list[Row]:
    """Labels are literal, never quoted, and a line that starts with a backslash gives frequencies."""
    rows = []
    for number, line in numbered_lines(text):
        if not line.startswith("\\"):
            cells = line.split("\t")
            if len(cells) > 3:
                raise AclibError(f"{path}:{number}: more than start, end and label; add a header to name the columns")
            rows.append(Row(path, number, dict(zip(COLUMNS, [*cells, "", ""], strict=False))))
    return rows


def _is_time(text: str) -> bool:
    try:
        parse_seconds(text)
    except AclibError:
        return False
    return True
