"""ESC-50, and its subset ESC-10."""

from pathlib import Path

from aclib.core.errors import AclibError
from aclib.corpus.datadir import DataDir
from aclib.corpus.freesound import find_metadata, read_freesound_clips
from aclib.corpus.sheets import read_sheet

COLUMNS = {"file": ["filename"], "fold": ["fold"], "label": ["category"], "source": ["src_file"], "esc10": ["esc10"]}


def read_esc(root: Path, only_esc10: bool = False) -> DataDir:
    metadata = find_metadata(root, "meta/esc50.csv")
    rows = read_sheet(metadata, COLUMNS)
    if only_esc10:
        if odd := next((row for row in rows if row["esc10"].casefold() not in ("true", "false", "1", "0")), None):
            raise AclibError(f"{odd.place}: esc10 is {odd['esc10']!r}, not True or False")
        rows = [row for row in rows if row["esc10"].casefold() in ("true", "1")]
    return read_freesound_clips(metadata, rows)
