"""Part of a file, as a file."""

import os
from typing import IO


class Window:
    """It has no name, so FFmpeg judges it by content and has no path to resolve others against."""

    def __init__(self, file: IO[bytes], start: int = 0, end: int | None = None) -> None:
        end = file.seek(0, os.SEEK_END) if end is None else end
        self.size = max(0, end - start)
        self._file = file
        self._start = start
        self._position = 0

    def read_at(self, position: int, size: int) -> bytes:
        """Return up to `size` bytes, and none from past the window's end."""
        position = min(position, self.size)
        self._file.seek(self._start + position)
        return self._file.read(max(0, min(size, self.size - position)))

    def read(self, size: int) -> bytes:
        data = self.read_at(self._position, size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def tell(self) -> int:
        return self._position
