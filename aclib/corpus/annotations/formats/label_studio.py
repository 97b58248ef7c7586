"""Label Studio's exports: the full JSON, and the tables CSV, TSV and JSON-MIN."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile, tagged, timed
from aclib.corpus.annotations.formats.table import read_rows
from aclib.corpus.sheets import Row
from aclib.corpus.sheets.cells import json_records, parse_json
from aclib.io.media import is_media_name

OWN_COLUMNS = ("id", "annotationid", "annotator", "createdat", "updatedat", "leadtime", "agreement")
UPLOAD = re.compile(r"/data/upload/(?:\d+/)?((?:[0-9a-f]{8}-)?([^/]+))")  # an upload's name gains a random prefix
STRUCTURED = re.compile(r'\[?\s*\{\s*"')  # the start of a cell that holds JSON objects


def read_label_studio_tasks(file: AnnotationFile) -> list[Annotation] | None:
    tasks = json_records(file.path, file.text)
    if not tasks or not all(isinstance(task, dict) and {"data", "annotations"} <= task.keys() for _, task in tasks):
        return None
    annotations, unfinished = [], 0
    for number, task in tasks:
        place = f"{file.path}: task {task.get('id', number)}"
        try:
            finished = [own for own in task["annotations"] if not own.get("was_cancelled")]
            chosen = [own for own in finished if own.get("ground_truth")] or finished
            values = [result["value"] for own in chosen for result in own["result"] if "value" in result]
            urls = [url for url in task["data"].values() if isinstance(url, str) and is_media_name(_names(url)[0])]
        except (AttributeError, KeyError, TypeError):
            raise AclibError(f"{place}: damaged, or not a task as Label Studio exports it") from None
        if len(urls) != 1:
            raise AclibError(f"{place}: its data names {len(urls)} audio or video files, where one belongs")
        if finished:
            found = list(_labels_in(place, values)) or [Annotation(place, None)]
            annotations += [_named(annotation, urls[0]) for annotation in found]
        else:
            unfinished += 1
    _report_unfinished(file, unfinished)
    return annotations


def read_label_studio_table(file: AnnotationFile) -> list[Annotation] | None:
    if (sheet := file.sheet) is None:
        return None
    structured = [column for column in sheet.columns if any(map(STRUCTURED.match, sheet.values(column)))]
    annotation_id = sheet.column("annotationid") if sheet.column("leadtime") else None
    roles = file.tables.roles(sheet)
    if not annotation_id and roles.label not in structured:
        return None
    others = [column for column in roles.others(sheet) if column.heading.name not in OWN_COLUMNS]
    results = [roles.label] if "label" in roles.chosen else list(dict.fromkeys([*structured, roles.label]))
    columns = list(filter(None, results)) or others
    if len(columns) != 1 and not structured:
        raise AclibError(f"{sheet.place}: no heading names the label; give --columns label=HEADING")

    def read_row(row: Row) -> Iterator[Annotation]:
        for text in filter(None, map(row.text, columns)):
            content = parse_json(row.place, text) if STRUCTURED.match(text) or text.startswith('["') else text
            yield from _labels_in(row.place, content if isinstance(content, list) else [content])

    finished = tuple(row for row in sheet.rows if not annotation_id or row.text(annotation_id))
    _report_unfinished(file, len(sheet.rows) - len(finished))
    # Times are within the cells, so other columns hold none.
    roles = replace(roles, label=columns[0], onset=None, offset=None, duration=None, chosen=roles.chosen | {"onset"})
    annotations = read_rows(file, replace(sheet, rows=finished), roles, read_row)
    return [_named(own, own.recording) if own.recording else own for own in annotations]


def _labels_in(place: str, values: Sequence[Any]) -> Iterator[Annotation]:
    """Regions become events, and choices for the whole task become tags. Choices and text on a region describe it."""
    for value in values:
        match value:
            case {"start": int() | float() as start, "end": int() | float() as end, "labels": list(labels)}:
                yield from (timed(place, None, start, end, str(label)) for label in labels or [""])
            case {"start": _, "labels": _} | {"ranges": _}:
                raise AclibError(f"{place}: a region has no start and end in seconds")
            case {"start": _}:
                pass
            case {"choices": list(labels)}:
                yield from (tagged(place, None, str(label)) for label in labels)
            case str():
                yield tagged(place, None, value)


def _named(annotation: Annotation, url: str) -> Annotation:
    recording, alias = _names(url)
    return replace(annotation, recording=recording, alias=alias)


def _names(url: str) -> tuple[str, str | None]:
    """The file's name in a task's address, and its name before it was uploaded."""
    if upload := UPLOAD.search(url):
        return unquote(upload[1]), unquote(upload[2])
    if "://" not in url and "?d=" not in url:
        return url, None
    address = urlsplit(url)
    return parse_qs(address.query).get("d", [unquote(address.path)])[0], None  # `d` is a path in local storage


def _report_unfinished(file: AnnotationFile, count: int) -> None:
    if count:
        log.warning("%s: leaving out %d tasks that were skipped or never annotated", file.path, count)
