"""What ESC and UrbanSound8K share: a table of clips cut from freesound.org recordings, in fixed folds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.corpus.datadir import Clip, DataDir
from aclib.corpus.folds import check_folds
from aclib.corpus.naming import MediaIndex, absolute
from aclib.corpus.sheets import Column, Row
from aclib.io.media import key_for
from aclib.io.text import clean


def metadata_files(root: Path, relative: str) -> list[Path]:
    """In the corpus's folder, or one level down, where unpacking leaves it."""
    return [*root.glob(relative), *sorted(root.glob(f"*/{relative}"))]


def find_metadata(root: Path, relative: str) -> Path:
    found = [root] if root.is_file() else metadata_files(root, relative)
    if not found:
        raise AclibError(f"{root}: no {relative}")
    return found[0]


def read_freesound_clips(metadata: Path, rows: Sequence[Row], columns: Mapping[str, Column]) -> DataDir:
    clips: dict[str, Clip] = {}
    for row in rows:
        file, label, source, fold = (row.required(columns[name], name) for name in ("file", "label", "source", "fold"))
        key = key_for(Path(file).stem)
        if key in clips:
            raise AclibError(f"{row.place}: {file} is already listed at {clips[key].place}")
        clips[key] = Clip(key, key, f"freesound-{key_for(source)}", (clean(label),), key_for(fold), place=row.place)
    if not clips:
        raise AclibError(f"{metadata}: it lists no clips")
    check_folds(clips.values())
    index, recordings = MediaIndex(metadata.absolute().parent.parent / "audio"), {}
    for key, row in zip(clips, rows, strict=True):
        with concerning(row.place):
            recordings[key] = absolute(index.find(row.text(columns["file"])))
    return DataDir(recordings, tuple(clips.values()))
