"""Any table whose header names its columns: DCASE's strong and weak labels, detect's output, a user's own."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from aclib.core.errors import AclibError, name_some
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile, NoAnnotationsError, tagged, timed
from aclib.corpus.datadir import Span
from aclib.corpus.parts import fold_within, parts_named
from aclib.corpus.sheets import Column, Roles, Row, Sheet
from aclib.corpus.sheets.label_cells import labels_in_cells
from aclib.corpus.sheets.roles import MEASUREMENTS
from aclib.io.media import key_for

ONLY_CLASS = "event"  # of a table that marks one kind of sound, and so has no label column
ONE_CLASS_ADVICE = "give --columns label= if all are of one class"

RowReader = Callable[[Row], Iterable[Annotation]]


def read_table(file: AnnotationFile) -> list[Annotation] | None:
    if (sheet := file.sheet) is None:
        return None
    roles = file.tables.roles(sheet)
    if sheet.column("slicefilename") and "onset" not in roles.chosen:
        # As in UrbanSound8K, whose times say where in its source each file was cut.
        roles = replace(roles, onset=None, offset=None, chosen=roles.chosen | {"onset"})
    return labelled_rows(file, sheet, roles, label_candidates(sheet, roles))


def label_candidates(sheet: Sheet, roles: Roles) -> list[Column]:
    """The columns without a role, other than measurements and running numbers."""
    return [
        column
        for column in roles.others(sheet)
        if not column.heading.unit and not re.fullmatch(MEASUREMENTS, column.heading.name)
    ]


def labelled_rows(
    file: AnnotationFile,
    sheet: Sheet,
    roles: Roles,
    possible_labels: Sequence[Column],
    span_of: Callable[[Row, Roles], Span | None] | None = None,
) -> list[Annotation]:
    """The rows of a table with at most one label column. Without one, any of `possible_labels` is cause to ask."""
    if not roles.label and not roles.onset:
        raise NoAnnotationsError(_no_label_column(sheet, possible_labels))
    if not roles.label and "label" not in roles.chosen and any(map(sheet.values, possible_labels)):
        raise AclibError(f"{_no_label_column(sheet, possible_labels)}, or {ONE_CLASS_ADVICE}")
    if roles.label and not sheet.values(roles.label) and roles.onset and sheet.values(roles.onset):
        raise AclibError(f"{sheet.place}: no event has a label under {roles.label}; {ONE_CLASS_ADVICE}")
    if not roles.label and sheet.rows:
        file.tables.say_once(sheet.path, f"no column holds labels, so all are of the class {ONLY_CLASS}")
    labels_in = labels_in_cells(sheet, roles)

    def read_row(row: Row) -> Iterator[Annotation]:
        span = (span_of or span_in)(row, roles)
        labels = labels_in.get(row.text(roles.label), []) if roles.label else [ONLY_CLASS] if span else []
        for label in labels or [""]:
            yield annotation_at(row, span, label)

    return read_rows(file, sheet, roles, read_row)


def read_rows(file: AnnotationFile, sheet: Sheet, roles: Roles, read_row: RowReader) -> list[Annotation]:
    """What `read_row` finds in each row, with that row's recording, fold and source. An empty row lists a recording."""
    file.tables.accept(sheet, roles)
    fold_of = _fold_reader(sheet, roles)
    annotations = []
    for row in sheet.rows:
        recording = row.required(roles.file, "file") if roles.file else None
        source = key_for(row.required(roles.source, "source")) if roles.source else None
        for annotation in list(read_row(row)) or [Annotation(row.place, None)]:
            annotations.append(replace(annotation, recording=recording, fold=fold_of(row), source=source))
    return annotations


def annotation_at(row: Row, span: Span | None, label: str) -> Annotation:
    """An event, or a tag if there are no times."""
    return timed(row.place, None, *span, label) if span else tagged(row.place, None, label)


def span_in(row: Row, roles: Roles) -> Span | None:
    """The row's times, if it has any. An onset with no column for an end is a point label."""
    if roles.onset is None or not (row.text(roles.onset) or row.text(roles.offset)):
        return None
    onset = row.seconds(roles.onset, "onset")
    if roles.offset:
        return onset, row.seconds(roles.offset, "offset")
    return onset, round(onset + row.seconds(roles.duration, "duration"), 9) if roles.duration else onset


def _no_label_column(sheet: Sheet, others: Sequence[Column]) -> str:
    among = f" among {name_some(list(map(str, others)))}" if others else ""
    return f"{sheet.place}: no heading names the label{among}; give --columns label=HEADING"


def _fold_reader(sheet: Sheet, roles: Roles) -> Callable[[Row], str | None]:
    """A column of names such as train and test gives parts, and one of other values gives folds, however headed."""
    part_column, fold_column, parts = None, None, {}
    for column in filter(None, (roles.split, roles.fold)):
        values = set(sheet.values(column))
        named = parts_named(values)
        if not named:
            fold_column = column if values else fold_column
        elif column == roles.split and (unknown := sorted(values - set(named))):
            raise AclibError(f"{sheet.place}: {name_some(unknown)} in {column} is not train, valid or test")
        elif part_column is None:
            part_column, parts = column, named
            fold_column = column if values - set(named) else fold_column

    def fold_of(row: Row) -> str | None:
        part = parts.get(row.required(part_column, "split")) if part_column else None
        if fold_column is None or (part and (part != "train" or fold_column == part_column)):
            return part
        return fold_within(part, key_for(row.required(fold_column, "fold")))

    return fold_of
