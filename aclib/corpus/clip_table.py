"""A table with one clip per row."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.corpus.datadir import Clip, DataDir, check_span
from aclib.corpus.naming import MediaIndex, absolute, unique_keys
from aclib.corpus.sheets import FILE_HEADINGS, LABEL_HEADINGS, OFFSET_HEADINGS, ONSET_HEADINGS, Row, read_sheet
from aclib.corpus.splits import check_folds
from aclib.io.media import key_for, source_for
from aclib.io.text import clean, parse_seconds

REQUIRED = {"file": (*FILE_HEADINGS, "slice_file_name"), "label": LABEL_HEADINGS}
OPTIONAL = {
    "fold": ("fold",),
    "source": ("source", "src_file", "fsid", "group"),
    "onset": ONSET_HEADINGS,
    "offset": OFFSET_HEADINGS,
    "slice": ("slice_file_name",),  # as in UrbanSound8K, whose times refer to the source and not to the file
}


def read_clip_table(table: Path, media: Path | None = None) -> DataDir:
    """Files are found below `media`, or else below the table's folder."""
    rows = read_sheet(table, REQUIRED, OPTIONAL)
    if not rows:
        raise AclibError(f"{table}: it lists no clips")
    listed = [_as_clip(row) for row in rows]
    check_folds(listed)  # before any audio is needed
    root = media or table.parent
    index, files = cache(lambda: MediaIndex(root)), []
    for clip in listed:
        with concerning(clip.place):
            named = root / clip.recording
            files.append(named if os.path.isfile(named) else index().find(clip.recording))
    names, source_of, clips = unique_keys(list(dict.fromkeys(files)), root), cache(source_for), dict[str, Clip]()
    for row, clip, file in zip(rows, listed, files, strict=True):
        key = names[file] + ("-{:09.0f}-{:09.0f}".format(*(1000 * time for time in clip.span)) if clip.span else "")
        if key in clips:
            raise AclibError(f"{clip.place}: {clip.recording} is already listed at {clips[key].place}")
        source = clip.source if "source" in row.cells else source_of(file)
        clips[key] = replace(clip, key=key, recording=names[file], source=source)
    return DataDir({name: absolute(file) for file, name in names.items()}, tuple(clips.values()))


def _as_clip(row: Row) -> Clip:
    span = None
    if "slice" not in row.cells and (row.cells.get("onset") or row.cells.get("offset")):
        with concerning(row.place):
            onset, offset = (parse_seconds(row.cells.get(name, "")) for name in ("onset", "offset"))
            check_span(onset, offset)
        span = onset, offset
    source = key_for(row["source" if "source" in row.cells else "file"])
    fold = key_for(row["fold"]) if "fold" in row.cells else None
    return Clip(row["file"], row["file"], source, clean(row["label"]), fold, span, row.place)
