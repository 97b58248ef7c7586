"""One Kaldi matrix: binary, text or compressed."""

import struct
from typing import IO

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.io.binary import read_exactly, read_fields, read_values, write_values

BINARY_MARK = b"\0B"
LINE_BYTES = 32 * limits.WIDTH


def read_token(file: IO[bytes]) -> bytes:
    """The next word and the one space after it; empty at the end of the file."""
    token = bytearray()
    while byte := file.read(1):
        if not byte.isspace():
            token += byte
            if len(token) > limits.KEY_BYTES:
                raise AclibError(f"not a Kaldi table, or a key is longer than {limits.KEY_BYTES} bytes")
        elif token:
            break
    return bytes(token)


def read_matrix(file: IO[bytes]) -> Matrix:
    """A vector reads as one frame."""
    first = read_exactly(file, 1)
    if first != BINARY_MARK[:1]:
        return _read_text(file, bytes(first))
    if read_exactly(file, 1) != BINARY_MARK[1:]:
        raise AclibError("not a Kaldi matrix")
    form = read_token(file)
    with np.errstate(all="ignore"):  # values that overflow are refused later, by key
        if form in (b"CM", b"CM2", b"CM3"):
            return _read_compressed(file, form).astype(np.float32, order="C")
        if form not in (b"FM", b"DM", b"FV", b"DV"):
            raise AclibError("not a Kaldi matrix or vector of floats")
        rows = _read_size(file) if form.endswith(b"M") else 1
        shape = _checked_shape(rows, _read_size(file))
        return read_values(file, "<f4" if form.startswith(b"F") else "<f8", *shape).astype(np.float32, copy=False)


def write_matrix(file: IO[bytes], matrix: Matrix, as_text: bool) -> None:
    if as_text:
        row_format = "\n  " + "%.9g " * matrix.shape[1]
        file.write(b" [")
        file.writelines((row_format % tuple(row.tolist())).encode() for row in matrix)
        file.write(b"]\n")
    else:
        file.write(BINARY_MARK + b"FM " + struct.pack("<bibi", 4, matrix.shape[0], 4, matrix.shape[1]))
        write_values(file, matrix)


def _read_size(file: IO[bytes]) -> int:
    width, size = read_fields(file, "<bi")
    if width != 4:
        raise AclibError("damaged: a matrix size is not a 32-bit integer")
    return int(size)


def _checked_shape(rows: int, columns: int) -> tuple[int, int]:
    limits.check("the number of values per frame", columns, limits.WIDTH)
    limits.check("the number of values in one utterance", rows * max(columns, 1), limits.UTTERANCE_VALUES)
    return rows, columns


def _read_compressed(file: IO[bytes], form: bytes) -> np.ndarray:
    minimum, span, *shape = read_fields(file, "<ffii")
    rows, columns = _checked_shape(*shape)
    if form == b"CM2":
        return minimum + span / 65535 * read_values(file, "<u2", rows, columns)
    if form == b"CM3":
        return minimum + span / 255 * read_values(file, np.uint8, rows, columns)
    # Each column stores four quantiles; its bytes interpolate between them.
    quantiles = minimum + span / 65535 * read_values(file, "<u2", columns, 4)
    codes = read_values(file, np.uint8, columns, rows)
    shares = np.array([np.interp(np.arange(256), (0, 64, 192, 255), corner) for corner in np.eye(4)])
    return np.take_along_axis(quantiles @ shares, codes, axis=1).T


def _read_text(file: IO[bytes], first: bytes) -> Matrix:
    opening, bracket, line = (first + (b"" if first == b"\n" else file.readline(LINE_BYTES))).partition(b"[")
    if opening.strip() or not bracket:
        raise AclibError("not a Kaldi matrix: it starts with neither the binary mark nor [")
    rows = []
    while True:
        numbers, closing, rest = line.partition(b"]")
        if rest.strip():
            raise AclibError("text follows the closing ]")
        if numbers.strip():
            try:
                with np.errstate(over="ignore"):
                    rows.append(np.array(numbers.split(), np.float32))
            except ValueError:
                raise AclibError(f"row {len(rows) + 1} holds something that is not a number") from None
            if len(rows[-1]) != len(rows[0]):
                raise AclibError(f"row {len(rows)} has {len(rows[-1])} values, but the first has {len(rows[0])}")
        if closing:
            return np.stack(rows) if rows else np.empty((0, 0), np.float32)
        line = file.readline(LINE_BYTES)
        if not line:
            raise AclibError("truncated: the closing ] is missing")
        limits.check("the length of a line", len(line), LINE_BYTES - 1)
