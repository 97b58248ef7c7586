"""ESC-50, and its subset ESC-10."""

from pathlib import Path

from aclib.core.errors import AclibError
from aclib.corpus.datadir import DataDir
from aclib.corpus.freesound import find_metadata, read_freesound_clips
from aclib.corpus.sheets import Row, TableReader

METADATA = "meta/esc50.csv"
HEADINGS = {"file": "filename", "fold": "fold", "label": "category", "source": "src_file", "esc10": "esc10"}


def read_esc(root: Path, only_esc10: bool = False) -> DataDir:
    metadata = find_metadata(root, METADATA)
    sheet, columns = TableReader().read(metadata, HEADINGS)

    def is_in_esc10(row: Row) -> bool:
        answer = row.text(columns["esc10"])
        if answer.casefold() not in ("true", "false", "1", "0"):
            raise AclibError(f"{row.place}: esc10 is {answer!r}, not True or False")
        return answer.casefold() in ("true", "1")

    return read_freesound_clips(metadata, [row for row in sheet.rows if not only_esc10 or is_in_esc10(row)], columns)
