"""Tables with a column for each class: DCASE's few-shot POS, NEG and UNK, or ones and zeros."""

from collections.abc import Iterator
from dataclasses import replace

from aclib.core.errors import AclibError
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile
from aclib.corpus.annotations.formats.table import annotation_at, label_candidates, read_rows, span_in
from aclib.corpus.sheets import Column, Row, Sheet

PRESENT = {"pos", "1", "1.0", "true", "yes"}
ABSENT = {"neg", "0", "0.0", "false", "no", ""}
UNKNOWN = {"unk"}


def read_class_columns(file: AnnotationFile) -> list[Annotation] | None:
    if (sheet := file.sheet) is None:
        return None
    roles = file.tables.roles(sheet)
    if roles.label or "label" in roles.chosen:
        return None
    classes = [column for column in roles.others(sheet) if _answers(sheet, column) & {"pos", "neg", "unk"}]
    if not classes:
        # One column of ones and zeros could be any flag, so it takes two of them, and no text that could be a label.
        classes = [column for column in roles.others(sheet) if _is_binary(_answers(sheet, column))]
        classes = [column for column in classes if column.heading.name not in ("id", "index", "channel")]
        others = [column for column in label_candidates(sheet, roles) if column not in classes]
        if len(classes) < 2 or any(map(sheet.values, others)):
            return None

    def read_row(row: Row) -> Iterator[Annotation]:
        span = span_in(row, roles)
        for column in classes:
            answer = row.text(column).casefold()
            if answer in PRESENT | UNKNOWN:
                yield replace(annotation_at(row, span, column.heading.text), is_unknown=answer in UNKNOWN)
            elif answer not in ABSENT:
                raise AclibError(f"{row.place}: {row.text(column)!r} under {column} is not POS, NEG or UNK")

    file.tables.say_once(sheet.path, f"taking the headings {', '.join(map(str, classes))} for classes")
    others = [column for column in sheet.columns if column not in classes]  # a class may be called `train`
    return read_rows(file, replace(sheet, columns=tuple(others)), roles, read_row)


def _is_binary(answers: set[str]) -> bool:
    return bool(answers) and answers <= PRESENT | ABSENT


def _answers(sheet: Sheet, column: Column) -> set[str]:
    return {value.casefold() for value in sheet.values(column)}
