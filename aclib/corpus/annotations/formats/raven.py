"""Raven's selection tables."""

import re
from dataclasses import replace

from aclib.core.errors import AclibError
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile
from aclib.corpus.annotations.formats.table import label_candidates, labelled_rows, span_in
from aclib.corpus.datadir import Span
from aclib.corpus.sheets import Column, Roles, Row, Sheet

# Raven's own columns that have no unit in brackets. Any others without one are the user's.
OWN_COLUMNS = r"selection|view|occupancy|filestart.*|(begin|end)(file|path|date|hour|clocktime|datetime)"
REMARKS = r"notes?|comments?|remarks?"


def read_raven(file: AnnotationFile) -> list[Annotation] | None:
    sheet = file.sheet
    if sheet is None or not (sheet.column("begintime") and sheet.column("selection|view|beginfile|beginpath")):
        return None
    roles = file.tables.roles(sheet)
    users = [column for column in label_candidates(sheet, roles) if _is_users(column)]
    named = [column for column in users if not re.fullmatch(REMARKS, column.heading.name)]
    has_labels = roles.label and (sheet.values(roles.label) or not any(map(sheet.values, named)))
    if not has_labels and "label" not in roles.chosen and len(named) == 1:
        roles = replace(roles, label=named[0])

    # Begin Time runs on through a sequence of files, and File Offset is the time within one.
    file_offset = sheet.column("fileoffset") if roles.file and "onset" not in roles.chosen else None
    if roles.file and not file_offset and "onset" not in roles.chosen and len(set(sheet.values(roles.file))) > 1:
        raise AclibError(
            f"{sheet.place}: Begin Time may run on from file to file; add the measurement File Offset in Raven, "
            "or give --columns 'onset=Begin Time' if times start anew in each file"
        )

    def span_of(row: Row, roles: Roles) -> Span | None:
        span = span_in(row, roles)
        if span is None or file_offset is None:
            return span
        onset = row.seconds(file_offset, "file offset")
        return onset, round(onset + span[1] - span[0], 9)

    sheet = _one_row_per_selection(sheet, roles)
    return _with_end_files(sheet, labelled_rows(file, sheet, roles, users, span_of))


def _is_users(column: Column) -> bool:
    heading = column.heading
    return not (re.search(r"\(.*\)", heading.text) or re.fullmatch(OWN_COLUMNS, heading.name))


def _one_row_per_selection(sheet: Sheet, roles: Roles) -> Sheet:
    """A selection is listed once for each view and channel that shows it."""
    columns = [sheet.column("selection"), *roles.columns.values()]
    rows: dict[tuple[str, ...], Row] = {}
    for row in sheet.rows:
        rows.setdefault(tuple(map(row.text, columns)), row)
    return replace(sheet, rows=tuple(rows.values()))


def _with_end_files(sheet: Sheet, annotations: list[Annotation]) -> list[Annotation]:
    """Note where a selection runs on into the next file."""
    ends_in: dict[str, str] = {}
    for first, last in (("beginfile", "endfile"), ("beginpath", "endpath")):
        begin, end = sheet.column(first), sheet.column(last)
        if begin and end:
            ends_in |= {row.place: row.text(end) for row in sheet.rows if row.text(end) != row.text(begin)}
    return [replace(annotation, ends_in=ends_in.get(annotation.place) or None) for annotation in annotations]
