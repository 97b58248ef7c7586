"""A folder of HTK parameter files, one per key."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, concerning, name_some
from aclib.io.atomic import atomic_folder, with_receipt
from aclib.io.binary import read_fields, read_values, write_values
from aclib.io.media import key_for, visible_files
from aclib.io.overwriting import note_input
from aclib.io.records import Header, Utterance

FIELDS = ">iihH"  # frames, frame shift, bytes per frame, kind of parameter
TICKS_PER_SECOND = 10_000_000
SUFFIX = ".htk"
SUFFIXES = (SUFFIX, ".mfc", ".mfcc", ".fea", ".fbk", ".fbank", ".plp")
BASE_KIND, USER, INTEGER_KINDS = 0o77, 9, (0, 5, 10)  # waveforms, reflection coefficients and VQ codes
COMPRESSED, CHECKSUM = 0o2000, 0o10000
WIDEST = 32767 // 4


def read_folder(folder: str) -> tuple[float, Iterator[Utterance]]:
    """The frame shift and the utterances."""
    files = [file for file in visible_files(Path(folder)) if file.suffix.lower() in SUFFIXES]
    if not files:
        raise AclibError(f"no file in it ends in {', '.join(SUFFIXES)}")
    for path in {Path(folder), *files, *(file.resolve().parent for file in files)}:
        note_input(path)
    frame_shift = _read_file(files[0])[0]

    def utterances() -> Iterator[Utterance]:
        for file in files:
            shift, frames = _read_file(file)
            if shift != frame_shift:
                raise AclibError(f"{file} has a frame shift of {shift} s, but {files[0]} has {frame_shift} s")
            parts = file.relative_to(folder).with_suffix("").parts
            key = "_".join(unquote("_".join([*map(key_for, parts[:-1]), parts[-1]])).split())
            yield Utterance(key, frames, source=key)

    return frame_shift, utterances()


def write_folder(folder: str, header: Header, utterances: Iterable[Utterance]) -> None:
    if header.width > WIDEST:
        raise AclibError(f"{folder}: HTK files hold at most {WIDEST} values per frame, not {header.width}")
    # The folder is one table and is replaced as one, so it must hold nothing else.
    present = sorted(Path(folder).iterdir()) if Path(folder).exists() else []
    if others := [entry.name for entry in present if entry.suffix != SUFFIX or not entry.is_file()]:
        raise AclibError(f"{folder}: an HTK table needs a folder of its own, and this one holds {name_some(others)}")
    ticks = round(header.frame_shift * TICKS_PER_SECOND)
    with atomic_folder(folder) as scratch, with_receipt(folder, scratch):
        written = set()
        for utterance in utterances:
            name = _file_name(utterance.key)
            written.add(name)
            with (scratch / name).open("xb") as file:
                file.write(struct.pack(FIELDS, utterance.length, ticks, 4 * header.width, USER))
                for block in utterance.blocks():
                    write_values(file, block, ">f4")
        if lost := [entry.name for entry in present if entry.name not in written]:
            raise AclibError(f"{folder}: holds files of other keys ({name_some(lost)}); remove it or name another")


def _file_name(key: str) -> str:
    """Percent-escape whatever could hide the file or lead out of the folder."""
    name = key.replace("%", "%25").replace("/", "%2F").replace("\\", "%5C")
    return ("%2E" + name[1:] if name.startswith(".") else name) + SUFFIX


def _read_file(path: Path) -> tuple[float, Matrix]:
    with concerning(path), path.open("rb") as file, np.errstate(all="ignore"):
        count, ticks, frame_bytes, kind = read_fields(file, FIELDS)
        value_bytes = 2 if kind & COMPRESSED else 4
        if kind & COMPRESSED:
            count -= 4  # the scales and offsets take the room of four frames
        if count < 0 or ticks <= 0 or frame_bytes <= 0 or frame_bytes % value_bytes:
            raise AclibError("not a big-endian HTK parameter file")
        if kind & BASE_KIND in INTEGER_KINDS:
            raise AclibError("holds samples or codes, not features")
        width = frame_bytes // value_bytes
        if kind & COMPRESSED:
            scale, offset = read_values(file, ">f4", 2, width)
            frames = (read_values(file, ">i2", count, width) + offset) / scale
        else:
            frames = read_values(file, ">f4", count, width)
        if len(file.read(3)) > (2 if kind & CHECKSUM else 0):
            raise AclibError("damaged: it is longer than its header says")
        return ticks / TICKS_PER_SECOND, frames.astype(np.float32)
