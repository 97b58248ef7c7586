"""Kaldi tables: ark files, and scp files that point into them."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, concerning
from aclib.io.commands import check_command_allowed, is_command, open_reader, open_writer
from aclib.io.kaldi_matrix import read_matrix, read_token, write_matrix
from aclib.io.overwriting import note_input
from aclib.io.records import Utterance
from aclib.io.text import clean, keyed_lines, numbered_lines

LOCATION = re.compile(r"(?P<path>.+?)(:(?P<offset>\d{1,18}))?(\[(?P<range>[\d:,]{1,80})\])?")
STANDARD_INPUT_DESCRIPTOR = 0


def read_ark(name: str) -> Iterator[Utterance]:
    _note_table(name)
    with open_reader(name) as file:
        while token := read_token(file):
            key = clean(_decode(token))
            with concerning(key):
                matrix = read_matrix(file)
            yield Utterance(key, matrix, source=key)


def read_scp(name: str, allow_commands: bool) -> Iterator[Utterance]:
    _note_table(name)
    with open_reader(name) as file:
        entries = keyed_lines(name, numbered_lines(_decode(file.read())), "location")
    for number, location in entries.values():
        with concerning(f"line {number}"):
            check_command_allowed(location, allow_commands)
    for path in {parts["path"] for _, location in entries.values() if (parts := LOCATION.fullmatch(location))}:
        note_input(path)
    for key, (number, location) in entries.items():
        with concerning(f"line {number}: {key}"):
            matrix = _read_location(location)
        yield Utterance(key, matrix, source=key)


def write_ark(name: str, utterances: Iterable[Utterance], as_text: bool, scp_name: str | None = None) -> None:
    if scp_name and (name == "-" or name.lstrip().startswith("|")):
        raise AclibError("an scp file cannot point into a pipe; give the ark a file name")
    if scp_name and os.path.realpath(scp_name) == os.path.realpath(name):
        raise AclibError(f"{name}: the ark and its scp file need different names")
    with ExitStack() as stack:
        scp = stack.enter_context(open_writer(scp_name)) if scp_name else None
        index = io.BytesIO()
        with open_writer(name) as ark:
            for utterance in utterances:
                ark.write(f"{utterance.key} ".encode())
                if scp:
                    index.write(f"{utterance.key} {name}:{ark.tell()}\n".encode())
                write_matrix(ark, utterance.frames, as_text)
            if scp and scp_name:
                ark.flush()
                scp.write(index.getvalue())
                scp.flush()
                # Two renames are not one: never leave the old offsets beside the new ark.
                if Path(scp_name).is_file():
                    Path(scp_name).resolve().unlink()


def _note_table(name: str) -> None:
    """Standard input counts too, since a shell may have redirected it from a file."""
    note_input(STANDARD_INPUT_DESCRIPTOR if name == "-" else name)


def _read_location(location: str) -> Matrix:
    if is_command(location):
        with open_reader(location) as output:
            return read_matrix(output)
    parts = LOCATION.fullmatch(location)
    if not parts or "\0" in location:
        raise AclibError("not a file name")
    try:
        with open(parts["path"], "rb") as file:
            file.seek(int(parts["offset"] or 0))
            matrix = read_matrix(file)
    except OSError as error:
        raise AclibError(f"{parts['path']}: {error.strerror}") from None
    return _select(matrix, parts["range"]) if parts["range"] else matrix


def _select(matrix: Matrix, ranges: str) -> Matrix:
    """Kaldi's `[first:last,first:last]` includes both ends."""
    if not re.fullmatch(r"(\d+:\d+|:)(,(\d+:\d+|:))?", ranges):
        raise AclibError(f"[{ranges}] is not a range")
    slices = []
    for text, size in zip(ranges.split(","), matrix.shape, strict=False):
        first, last = (0, size - 1) if text == ":" else map(int, text.split(":"))
        if not first <= last < size:
            raise AclibError(f"the range [{ranges}] does not fit a matrix of {matrix.shape[0]} x {matrix.shape[1]}")
        slices.append(slice(first, last + 1))
    return matrix[tuple(slices)].copy()


def _decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise AclibError("not a Kaldi table, or a key is not UTF-8") from None
