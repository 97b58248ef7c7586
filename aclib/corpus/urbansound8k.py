"""UrbanSound8K, in its official folds."""

from pathlib import Path

from aclib.core.progress import log
from aclib.corpus.datadir import DataDir
from aclib.corpus.freesound import find_metadata, read_freesound_clips
from aclib.corpus.sheets import TableReader

METADATA = "metadata/UrbanSound8K.csv"
HEADINGS = {"file": "slice_file_name", "fold": "fold", "label": "class", "source": "fsID"}
OFFICIAL_FOLDS = 10


def read_urbansound8k(root: Path) -> DataDir:
    metadata = find_metadata(root, METADATA)
    sheet, columns = TableReader().read(metadata, HEADINGS)
    data = read_freesound_clips(metadata, sheet.rows, columns)
    if len(data.folds) < OFFICIAL_FOLDS:
        log.warning(
            "only %d of the ten official folds are present (%s), so results are not comparable with published ones",
            *(len(data.folds), ", ".join(data.folds)),
        )
    return data
