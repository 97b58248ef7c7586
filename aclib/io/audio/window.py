"""Part of a file, as a file."""

import os
from typing import IO


class Window:
    """It has no name, so FFmpeg judges it by content and has no path to resolve others against."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._size, self._position = file, start, end - start, 0

    def read(self, size: int) -> bytes:
        self._file.seek(self._start + min(self._position, self._size))
        data = self._file.read(max(0, min(size, self._size - self._position)))
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def tell(self) -> int:
        return self._position
