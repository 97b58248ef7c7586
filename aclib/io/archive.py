"""The HDF5 archive: packed frames with random access."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.io import hdf5
from aclib.io.records import Header, Table, Utterance
from aclib.io.rows import lazy_if_long
from aclib.io.shared_context import SharedContext

CHUNK_BYTES = 1 << 16
TRANSFER_BYTES = 1 << 23


class Archive:
    """An open archive. Keys are addressed by their position in `keys`."""

    def __init__(self, path: str | Path) -> None:
        self.path = str(path)
        self._file = file = hdf5.open_file(path, hdf5.ARCHIVE)
        with hdf5.reading(path), ExitStack() as on_failure:
            on_failure.callback(file.close)
            self._data = hdf5.dataset(file, "data")
            self._context = hdf5.dataset(file, "context")
            columns = tuple(hdf5.read_strings(file, "columns"))
            self.header = Header(self._data.shape[1], float(file.attrs["frame_shift"]), columns, hdf5.read_steps(file))
            self.keys = hdf5.read_strings(file, "keys")
            self.offsets = hdf5.read_array(file, "offsets").astype(np.int64)
            self.lengths = np.diff(self.offsets)
            self.starts = hdf5.read_array(file, "starts")
            self.margins = hdf5.read_array(file, "margins").astype(np.int64).reshape(-1, 2)
            self._context_starts = self._read_context_starts()
            self._check_index()
            on_failure.pop_all()

    def _read_context_starts(self) -> np.ndarray:
        """Return the row of `context` at which each key's left and right margin start: (keys, 2)."""
        if "context_starts" in self._file:
            return hdf5.read_array(self._file, "context_starts").astype(np.int64).reshape(-1, 2)
        # Formats 1 and 2 share nothing, so each margin follows the one before it.
        return self.margins.cumsum().reshape(-1, 2) - self.margins

    def _check_index(self) -> None:
        counts = {len(self.keys), len(self.lengths), len(self.starts), len(self.margins), len(self._file["sources"])}
        if (
            len(counts) != 1
            or (self.offsets[0], self.offsets[-1]) != (0, len(self._data))
            or self._context.shape[1:] != (self.header.width,)
            or self._context_starts.shape != self.margins.shape
            or (self._context_starts < 0).any()
            or (self._context_starts > len(self._context) - self.margins).any()
            or (self.lengths < 1).any()
            or (self.margins < 0).any()
        ):
            raise AclibError("damaged: its keys, offsets and data do not fit together")
        longest = int(self.lengths.max(initial=0)) * self.header.width
        limits.check("the number of values in one utterance", longest, limits.UTTERANCE_VALUES)

    @cached_property
    def sources(self) -> list[str]:
        with hdf5.reading(self.path):
            return hdf5.read_strings(self._file, "sources")

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Utterance]:
        return self._between(0, len(self))

    def table(self) -> Table:
        return Table(self.path, self.header, self, len(self), self._pick)

    def __reduce__(self) -> Any:
        return Archive, (self.path,)

    def whole(self, index: int) -> Utterance:
        """One key with its margins; a long one is read as it is used."""
        length, (left, right) = int(self.lengths[index]), self.margins[index].tolist()

        def read(first: int, last: int) -> Matrix:
            return self.rows(index, first - left, last - left)

        padded = lazy_if_long(left + length + right, self.header.width, read)
        return Utterance(self.keys[index], padded, self.sources[index], float(self.starts[index]), (left, right))

    def excerpt(self, index: int, first: int, last: int, context: tuple[int, int] = (0, 0)) -> Utterance:
        """Frames `first` to `last` of one key, with as much of `context` around them as exists."""
        length, (left, right) = int(self.lengths[index]), self.margins[index]
        low, high = max(first - context[0], -left), min(last + context[1], length + right)
        start = float(self.starts[index]) + first * self.header.frame_shift
        margins = (int(first - low), int(high - last))
        return Utterance(self.keys[index], self.rows(index, low, high), self.sources[index], start, margins)

    def close(self) -> None:
        self._file.close()

    def _pick(self, keys: Collection[str]) -> Iterator[Utterance]:
        edges = np.flatnonzero(np.diff([False, *(key in keys for key in self.keys), False]))
        for first, end in edges.reshape(-1, 2).tolist():
            yield from self._between(first, end)

    def _between(self, first: int, end: int) -> Iterator[Utterance]:
        rows_per_read = max(1, TRANSFER_BYTES // (4 * self.header.width))
        while first < end:
            base = self.offsets[first]
            fitting = int(np.searchsorted(self.offsets, base + rows_per_read, side="right")) - 1
            last = min(end, max(first + 1, fitting))
            if self.lengths[first] > rows_per_read:
                yield self.whole(first)
            else:
                rows = self._read(self._data, base, self.offsets[last])
                for index in range(first, last):
                    yield self._utterance(index, rows[self.offsets[index] - base : self.offsets[index + 1] - base])
            first = last

    def rows(self, index: int, low: int, high: int) -> Matrix:
        """Return rows `low` to `high`, counted from the key's first frame, so that its left margin is negative."""
        base, length = self.offsets[index], int(self.lengths[index])
        left_start, right_start = self._context_starts[index]
        left_end = left_start + self.margins[index, 0]
        spans = (
            (self._context, left_end + low, left_end + min(high, 0)),
            (self._data, base + max(low, 0), base + min(high, length)),
            (self._context, right_start + max(low - length, 0), right_start + high - length),
        )
        parts = [self._read(*span) for span in spans if span[1] < span[2]]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _utterance(self, index: int, frames: Matrix) -> Utterance:
        left, right = self.margins[index].tolist()
        if left or right:
            left_start, right_start = self._context_starts[index].tolist()
            before = self._read(self._context, left_start, left_start + left)
            after = self._read(self._context, right_start, right_start + right)
            frames = np.concatenate([before, frames, after])
        return Utterance(self.keys[index], frames, self.sources[index], float(self.starts[index]), (left, right))

    def _read(self, dataset: h5py.Dataset, first: int, last: int) -> Matrix:
        with hdf5.reading(self.path):
            return np.asarray(dataset[int(first) : int(last)], np.float32)


def write_archive(path: str | Path, header: Header, utterances: Iterable[Utterance]) -> None:
    with hdf5.create_file(path, hdf5.ARCHIVE) as file:
        data = _GrowingDataset(file, "data", header.width)
        context = _GrowingDataset(file, "context", header.width)
        shared = SharedContext(header, context.append)
        keys, sources, starts, margins, offsets = [], [], [], [], [0]
        for utterance in utterances:
            for block in utterance.blocks():
                data.append(block)
            shared.add(utterance)
            keys.append(utterance.key)
            sources.append(utterance.source)
            starts.append(utterance.start)
            margins.append(utterance.margins)
            offsets.append(offsets[-1] + utterance.length)
        file["context_starts"] = shared.finish()
        data.flush()
        context.flush()
        file.attrs["frame_shift"] = header.frame_shift
        file["offsets"] = np.array(offsets, np.int64)
        file["starts"] = np.array(starts, np.float64)
        file["margins"] = np.array(margins, np.int32).reshape(-1, 2)
        hdf5.write_strings(file, "keys", keys)
        hdf5.write_strings(file, "sources", sources)
        hdf5.write_strings(file, "columns", header.columns)
        hdf5.write_steps(file, header.steps)


class _GrowingDataset:
    """Gathers small matrices, since each HDF5 write has a fixed cost."""

    def __init__(self, file: h5py.File, name: str, width: int) -> None:
        chunk = (max(1, CHUNK_BYTES // (4 * width)), width)
        self._dataset = file.create_dataset(name, (0, width), np.float32, maxshape=(None, width), chunks=chunk)
        # Rows are copied here, because a waiting view would keep the whole of its recording in memory.
        self._buffer = np.empty((max(1, TRANSFER_BYTES // (4 * width)), width), np.float32)
        self._waiting = 0

    def append(self, rows: Matrix) -> None:
        if self._waiting + len(rows) > len(self._buffer):
            self.flush()
        if len(rows) > len(self._buffer):
            self._write(rows)
            return
        self._buffer[self._waiting : self._waiting + len(rows)] = rows
        self._waiting += len(rows)

    def flush(self) -> None:
        if self._waiting:
            self._write(self._buffer[: self._waiting])
        self._waiting = 0

    def _write(self, rows: Matrix) -> None:
        end = len(self._dataset)
        self._dataset.resize(end + len(rows), axis=0)
        self._dataset[end:] = rows
