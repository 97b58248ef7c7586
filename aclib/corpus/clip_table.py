"""A table of clips: whole files or segments, each with one label or several."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log
from aclib.core.targets import BACKGROUND
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile
from aclib.corpus.annotations.formats import read_table_file
from aclib.corpus.datadir import Clip, DataDir, Span
from aclib.corpus.folds import check_folds
from aclib.corpus.naming import MediaIndex, absolute, segment_key, unique_keys
from aclib.corpus.parts import fold_within, parts_of_files
from aclib.corpus.sheets import TableReader
from aclib.io.media import key_for, source_for

AS_ANNOTATIONS = "give the table as --annotations, with the folder of recordings as the corpus"


def read_clip_table(table: Path, media: Path | None = None, tables: TableReader | None = None) -> DataDir:
    """Files are found below `media`, or else below the table's folder."""
    rows = read_table_file(AnnotationFile(table, tables or TableReader()))
    if not rows:
        raise AclibError(f"{table}: it lists no clips")
    check_folds(map(_as_listed, rows))  # before any audio is needed

    root = media or table.parent
    files = _find_files(rows, root)
    names = unique_keys(list(dict.fromkeys(files)), root)
    part_of = {} if any(row.fold in ("valid", "test") for row in rows) else parts_of_files(root, names)
    rows_of: dict[tuple[Path, Span | None], list[Annotation]] = defaultdict(list)
    for row, file in zip(rows, files, strict=True):
        rows_of[file, row.span].append(row)

    has_tags = any(len(own) > 1 for own in rows_of.values())
    source_of = cache(source_for)
    clips: dict[str, Clip] = {}
    for (file, span), own in rows_of.items():
        first, key = own[0], segment_key(names[file], span) if span else names[file]
        if key in clips:
            raise AclibError(f"{first.place}: {first.recording} is already listed at {clips[key].place}")
        source, fold = first.source or source_of(file), fold_within(part_of.get(file), first.fold)
        clips[key] = Clip(key, names[file], source, _labels(own, has_tags), fold, span, first.place)
    if has_tags:
        log.info("%s: %d clips have several labels", table, sum(len(clip.labels) > 1 for clip in clips.values()))
    return DataDir({name: absolute(file) for file, name in names.items()}, tuple(clips.values()))


def _as_listed(row: Annotation) -> Clip:
    """The row as a clip that goes by the table's own names."""
    with concerning(row.place):
        if not row.recording:
            raise AclibError(
                f"no column names the file; say which does with --columns file=HEADING, or {AS_ANNOTATIONS}"
            )
        if row.is_unknown:
            raise AclibError(f"a table of clips cannot say that a class was never examined; {AS_ANNOTATIONS}")
        if row.span and row.span[0] == row.span[1]:
            raise AclibError(
                f"a clip needs an end after its start; give --columns onset= to label whole files, or {AS_ANNOTATIONS}"
            )
    source = row.source or key_for(row.recording)
    return Clip(row.recording, row.recording, source, (row.label or BACKGROUND,), row.fold, row.span, row.place)


def _find_files(rows: Sequence[Annotation], root: Path) -> list[Path]:
    index, files = cache(lambda: MediaIndex(root)), []
    for row in rows:
        named = root / str(row.recording)
        with concerning(row.place):
            files.append(named if os.path.isfile(named) else index().find(row.name_known_to(index().has)))
    return files


def _labels(rows: Sequence[Annotation], has_tags: bool) -> tuple[str, ...]:
    """One clip's labels, from all of its rows. Only in a table of tags does an empty cell mean that none applies."""
    first, labels = rows[0], set[str]()
    for row in rows:
        if not row.label and not has_tags:
            raise AclibError(
                f"{row.place}: the label is empty; write {BACKGROUND} if the file holds none of the classes, "
                f"or {AS_ANNOTATIONS}"
            )
        label = row.label or BACKGROUND
        if label in labels or (row.recording, row.fold, row.source) != (first.recording, first.fold, first.source):
            raise AclibError(f"{row.place}: {row.recording} is already listed at {first.place}")
        labels.add(label)
    return tuple(sorted(labels - {BACKGROUND})) or (BACKGROUND,)
