"""The results of BirdNET-Analyzer, in those layouts that are not plain tables."""

from dataclasses import replace

from aclib.corpus.annotations.annotation import Annotation, AnnotationFile
from aclib.corpus.annotations.formats.raven import read_raven
from aclib.corpus.annotations.formats.table import read_table

NO_CALL = "nocall"  # the one selection that it writes for a file in which it found nothing


def read_birdnet(file: AnnotationFile) -> list[Annotation] | None:
    sheet = file.sheet
    if sheet is None or not (sheet.column("commonname") and sheet.column("confidence")):
        return None
    annotations = read_raven(file) or read_table(file) or []
    if sheet.column("infile") and (folder := sheet.column("folder")):  # the layout for Kaleidoscope
        folders = {row.place: row.text(folder) or "." for row in sheet.rows}
        annotations = [replace(own, recording=f"{folders[own.place]}/{own.recording}") for own in annotations]
    return [replace(own, event=None) if own.label == NO_CALL else own for own in annotations]
