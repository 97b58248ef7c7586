"""The registry of annotation formats. A new one is a reader in this folder and a line in FORMATS."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from aclib.corpus.annotations.annotation import Annotation, AnnotationFile, NoAnnotationsError
from aclib.corpus.annotations.formats.birdnet import read_birdnet
from aclib.corpus.annotations.formats.class_columns import read_class_columns
from aclib.corpus.annotations.formats.headerless import read_headerless
from aclib.corpus.annotations.formats.htk import read_lab, read_mlf
from aclib.corpus.annotations.formats.label_studio import read_label_studio_table, read_label_studio_tasks
from aclib.corpus.annotations.formats.raven import read_raven
from aclib.corpus.annotations.formats.rttm import read_rttm
from aclib.corpus.annotations.formats.table import read_table
from aclib.corpus.annotations.formats.tiers import read_elan, read_textgrid
from aclib.corpus.sheets.cells import JSON_ENDINGS, WORKBOOK_ENDINGS

TEXT = (".csv", ".tsv", ".txt", ".ann")
TABLES = (*TEXT, *WORKBOOK_ENDINGS, *JSON_ENDINGS)


class Format(NamedTuple):
    endings: tuple[str, ...]
    read: Callable[[AnnotationFile], list[Annotation] | None]  # None if the file is in another format


# Of the formats with a file's ending, the first that recognises it reads it.
FORMATS = (
    Format((".textgrid",), read_textgrid),
    Format((".eaf",), read_elan),
    Format((".rttm",), read_rttm),
    Format((".mlf",), read_mlf),
    Format((".lab",), read_lab),
    Format((".json",), read_label_studio_tasks),
    Format(TABLES, read_label_studio_table),
    Format(TABLES, read_birdnet),
    Format(TABLES, read_raven),
    Format(TABLES, read_class_columns),
    Format(TABLES, read_table),
    Format(TABLES, read_headerless),
)
ENDINGS = tuple(dict.fromkeys(ending for form in FORMATS for ending in form.endings))


def read_annotation_file(file: AnnotationFile) -> list[Annotation]:
    ending = file.path.suffix.lower()
    if ending not in ENDINGS:
        raise NoAnnotationsError(f"{file.path}: an annotation file ends in {', '.join(ENDINGS)}")
    return _read(file, (form for form in FORMATS if ending in form.endings))


def read_table_file(file: AnnotationFile) -> list[Annotation]:
    """As above, for a file that the user names: with an unknown ending, or as a pipe, it is taken for a table."""
    if file.path.suffix.lower() in ENDINGS:
        return read_annotation_file(file)
    return _read(file, (form for form in FORMATS if ".csv" in form.endings))


def _read(file: AnnotationFile, formats: Iterable[Format]) -> list[Annotation]:
    for form in formats:
        if (annotations := form.read(file)) is not None:
            return annotations
    raise NoAnnotationsError(f"{file.path}: it holds no table of labels")
