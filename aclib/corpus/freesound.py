"""What ESC and UrbanSound8K share: a table of clips cut from freesound.org recordings, in fixed folds."""

from collections.abc import Sequence
from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.corpus.datadir import Clip, DataDir
from aclib.corpus.naming import MediaIndex, absolute
from aclib.corpus.sheets import Row
from aclib.corpus.splits import check_folds
from aclib.io.media import key_for
from aclib.io.text import clean


def find_metadata(root: Path, relative: str) -> Path:
    """In the corpus's folder, or one level down, where unpacking leaves it."""
    found = [root] if root.is_file() else [*root.glob(relative), *sorted(root.glob(f"*/{relative}"))]
    if not found:
        raise AclibError(f"{root}: no {relative}")
    return found[0]


def read_freesound_clips(metadata: Path, rows: Sequence[Row]) -> DataDir:
    clips: dict[str, Clip] = {}
    for row in rows:
        key = key_for(Path(row["file"]).stem)
        if key in clips:
            raise AclibError(f"{row.place}: {row['file']} is already listed at {clips[key].place}")
        source, fold = f"freesound-{key_for(row['source'])}", key_for(row["fold"])
        clips[key] = Clip(key, key, source, clean(row["label"]), fold, place=row.place)
    if not clips:
        raise AclibError(f"{metadata}: it lists no clips")
    check_folds(clips.values())
    index, recordings = MediaIndex(metadata.absolute().parent.parent / "audio"), {}
    for key, row in zip(clips, rows, strict=True):
        with concerning(row.place):
            recordings[key] = absolute(index.find(row.cells["file"]))
    return DataDir(recordings, tuple(clips.values()))
