"""Small corpora on disk, and data directories as plain values."""

import zlib
from pathlib import Path

from aclib.corpus.datadir import read_data_dir
from tests.support.media import write_wav
from tests.support.stages import run


def write_sounds(*names, seconds=1.0):
    """Tones that differ from name to name, so that each file is a source of its own."""
    for name in names:
        write_wav(Path(name), seconds, rate=2000, hertz=50 + zlib.crc32(name.encode()) % 900_000 / 1000)


def write_file(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


def prepared(kind, source, *options, out="data"):
    run("prepare-data", kind, source, out, *options)
    return read_data_dir(out)


def described(data):
    """Each clip as the stem of its file, its times if it has any, and its labels."""
    clips = [(Path(data.recordings[c.recording]).stem, () if c.is_whole else c.span, c.labels) for c in data.clips]
    return [(stem, *span, *labels) for stem, span, labels in sorted(clips)]


def parts_of(data_dir="data", *options):
    run("split-data", *options, data_dir, "split")
    folders = {name: Path("split", name) for name in ("train", "valid", "test")}
    return {name: read_data_dir(folder) for name, folder in folders.items() if (folder / "wav.scp").exists()}


def stems(data):
    return {Path(location).stem for location in data.recordings.values()}
