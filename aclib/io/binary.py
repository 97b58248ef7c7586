"""Exact reads from files and pipes."""

import math
import struct
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from aclib.core.errors import AclibError

PIECE_BYTES = 1 << 24


class TruncatedError(AclibError):
    pass


def read_exactly(file: IO[bytes], size: int) -> bytearray:
    """Memory grows with what arrives, so a false size in a header costs nothing."""
    # A buffered `read` waits for more without looking for signals, so it could sleep through a Ctrl-C.
    read_once = getattr(file, "read1", file.read)
    data = bytearray()
    while len(data) < size:
        piece = read_once(min(size - len(data), PIECE_BYTES))
        if not piece:
            raise TruncatedError(f"truncated: {size - len(data):,} more bytes were expected")
        data += piece
    return data


def read_fields(file: IO[bytes], layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, read_exactly(file, struct.calcsize(layout)))


def read_values(file: IO[bytes], dtype: DTypeLike, *shape: int) -> np.ndarray:
    return np.frombuffer(read_exactly(file, math.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(shape)


def write_values(file: IO[bytes], values: np.ndarray, dtype: DTypeLike = "<f4") -> None:
    file.write(np.ascontiguousarray(values, dtype).reshape(-1).view(np.uint8).data)
