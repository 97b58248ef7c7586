"""An append-only record of finished jobs, from which a killed stage resumes."""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from aclib.core.errors import AclibError
from aclib.io.atomic import check_writable

ENTRY = struct.Struct("<QI")  # bytes and checksum of what follows


class Journal:
    def __init__(self, file: BinaryIO, signature: str) -> None:
        self._file, self._signature = file, signature.encode()

    def replay(self) -> Iterator[bytes]:
        """The whole entries of an earlier run with the same signature. New entries will follow these."""
        size, end = self._file.seek(0, os.SEEK_END), self._file.seek(0)
        while len(head := self._file.read(ENTRY.size)) == ENTRY.size:
            length, checksum = ENTRY.unpack(head)
            entry = self._file.read(min(length, size))
            if not entry or zlib.crc32(entry) != checksum or (end == 0 and entry != self._signature):
                break
            if end:
                yield entry
            end = self._file.tell()
        self._file.truncate(end)
        if end == 0:
            self.append(self._signature)

    def append(self, entry: bytes) -> None:
        self._file.write(ENTRY.pack(len(entry), zlib.crc32(entry)))
        self._file.write(entry)
        self._file.flush()


@contextmanager
def journal_for(output: str | Path, signature: str) -> Iterator[Journal]:
    """It lies hidden beside the output, and outlives only an interruption."""
    check_writable(output)
    path = Path(output).with_name(f".{Path(output).name[:200]}.resume")
    file = path.open("a+b")
    try:
        yield Journal(file, signature)
    except (AclibError, OSError):
        path.unlink(missing_ok=True)
        raise
    finally:
        with suppress(OSError):
            file.close()
    path.unlink(missing_ok=True)
