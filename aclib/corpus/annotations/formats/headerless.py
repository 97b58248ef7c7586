"""Tables without a header, whose columns are known by where the times stand. Audacity's label tracks are such."""

import re

from aclib.core.errors import AclibError
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile, NoAnnotationsError, tagged, timed
from aclib.corpus.annotations.formats.table import ONE_CLASS_ADVICE, ONLY_CLASS
from aclib.corpus.sheets import Column, Row
from aclib.corpus.sheets.cells import WORKBOOK_ENDINGS, split_rows, workbook_rows
from aclib.corpus.sheets.sheet import Line, parse_heading
from aclib.io.media import is_media_name
from aclib.io.text import is_seconds, numbered_lines

AUDACITY_LINE = re.compile(r"([^\t]+)\t([^\t]+)(\t[^\t]*)?")
FREQUENCY_LINE = re.compile(r"\\[\t,; ]")  # Audacity puts a label's frequencies on a line of their own


def read_headerless(file: AnnotationFile) -> list[Annotation]:
    """A row is `[file [scene]] onset offset label`, or, in a table without times, `file label`."""
    rows = [Row(number, f"{file.path}:{number}", cells) for number, cells in _lines(file)]
    if not rows:
        return []
    first = next((row for row in rows if _onset_index(row) is not None), None)
    if first is None:
        return _tags(rows)
    onset_index = _onset_index(first) or 0
    onset, offset, label = (Column(onset_index + n, parse_heading("")) for n in range(3))
    name = Column(0, parse_heading("")) if onset_index else None
    is_one_class = file.tables.columns.get("label") == ""

    annotations = []
    for row in rows:
        if row.line < first.line and _is_title(row, has_names=bool(name)):
            continue
        # After the label, TUT's tables say how the event was made, and BirdNET gives its confidence.
        rest = [] if onset_index == 2 else [cell for cell in row.cells[label.index + 1 :] if cell]
        is_header = row.text(onset) and not any(is_seconds(row.text(column)) for column in (onset, offset))
        if is_header or rest[1:] or not all(map(_is_confidence, rest)):
            raise _no_layout(row, NoAnnotationsError if row.line <= first.line else AclibError)
        recording = row.required(name, "file") if name else None
        if row.text(onset) or row.text(offset):
            times = row.seconds(onset, "onset"), row.seconds(offset, "offset")
            if not (is_one_class or row.text(label)):
                raise AclibError(f"{row.place}: the event at {times[0]:g} s has no label; {ONE_CLASS_ADVICE}")
            annotations.append(timed(row.place, recording, *times, ONLY_CLASS if is_one_class else row.text(label)))
        else:
            annotations.append(tagged(row.place, recording, row.text(label)))
    return annotations


def _lines(file: AnnotationFile) -> list[Line]:
    if file.path.suffix.lower() in WORKBOOK_ENDINGS:
        return [line for lines in workbook_rows(file.path).values() for line in lines]
    text = "\n".join("" if FREQUENCY_LINE.match(line) else line for line in file.text.split("\n"))
    lines = [(number, line) for number, line in numbered_lines(text) if line.strip(",;|")]
    if lines and all(AUDACITY_LINE.fullmatch(line) and is_seconds(line.split("\t")[0]) for _, line in lines):
        return [(number, line.split("\t")) for number, line in lines]  # its labels are literal, never quoted

    # A comma may also be a decimal sign, so it separates only where nothing else does.
    for separator in "\t;|, ":
        sample = "\n".join(line for _, line in lines[:50])
        if separator == " ":
            tried = [(number, _split_at_spaces(line)) for number, line in lines]
        else:
            tried = split_rows(file.path, sample, separator, strict=False)
        if any(_onset_index(Row(0, "", cells)) is not None for _, cells in tried):
            return tried if separator == " " else split_rows(file.path, text, separator)
    separator = next((separator for separator in "\t;," if separator in text), "\t")
    return split_rows(file.path, text, separator, strict=False)


def _split_at_spaces(line: str) -> list[str]:
    """The label is the rest of the line. A line without times is one cell."""
    words = line.split()
    onset_index = _onset_index(Row(0, "", words))
    return [line] if onset_index not in (0, 1) else line.split(maxsplit=onset_index + 2)


def _onset_index(row: Row) -> int | None:
    """Where the row's two times start. A number before them is a file's name, if a label follows them."""
    is_time = [is_seconds(cell) for cell in [*row.cells, "", "", "", ""][:4]]
    order = (1, 0, 2) if any(row.cells[3:]) else (0, 1, 2)
    return next((index for index in order if is_time[index] and is_time[index + 1]), None)


def _is_title(row: Row, has_names: bool) -> bool:
    """Where rows name files, one with nothing but a name lists a recording without events."""
    is_name = is_media_name(row.cells[0]) or " " not in row.cells[0]
    return not any(row.cells[1:]) and not is_seconds(row.cells[0]) and not (has_names and is_name)


def _is_confidence(text: str) -> bool:
    return re.fullmatch(r"0?[.,]\d+|1[.,]0+", text) is not None


def _tags(rows: list[Row]) -> list[Annotation]:
    for row in rows:
        if not is_media_name(row.cells[0]) or not any(row.cells[1:2]) or any(row.cells[2:]):
            raise _no_layout(row, NoAnnotationsError)
    return [tagged(row.place, row.cells[0], row.cells[1]) for row in rows]


def _no_layout(row: Row, kind: type[AclibError]) -> AclibError:
    return kind(
        f"{row.place}: no header names the columns file, onset, offset and label, and this line does not hold just "
        "those, in that order; add a header, or say with --columns what its headings mean"
    )
