"""The batch source: shuffled examples, read in blocks that fit a memory budget."""

import itertools
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aclib.backend.base import Array, Clock
from aclib.core.arrays import Indices, Matrix
from aclib.corpus.selection import Pieces, Selection
from aclib.nnet.buffers import Buffers
from aclib.nnet.network import Network
from aclib.parallel.jobs import in_background

ROWS_PER_UPLOAD = 8192
LARGEST_BLOCK_BYTES = 1 << 30
BOOKKEEPING_BYTES_PER_ROW = 24  # its label and its place in the shuffled order


@dataclass(frozen=True)
class Block:
    """Part of an epoch. It follows from the seed and the two numbers, so these are all that a checkpoint needs."""

    epoch: int
    number: int
    pieces: Indices
    steps: int


class BatchSource:
    """Draws single frames. A corpus that fits the budget is one block, which stays on the device."""

    def __init__(
        self,
        network: Network,
        data: Selection,
        pieces: Pieces,
        batch_size: int,
        budget: int,
        seed: int,
        balance: bool = False,
    ) -> None:
        self.backend = network.backend
        self.batch_size = batch_size
        self.seed = seed
        self._network = network
        self._data = data
        self._pieces = pieces
        self._balance = balance
        row_bytes = self.backend.row_bytes(network.width) + BOOKKEEPING_BYTES_PER_ROW
        least_rows = 2 * int(pieces.rows.max())
        self.resident = int(pieces.rows.sum()) <= max(budget // row_bytes, least_rows)
        if not self.resident:  # one block is in use while the next is read
            budget = min(budget // 2, LARGEST_BLOCK_BYTES)
        self._budget_rows = max(budget // row_bytes, least_rows)
        self._ahead: tuple[bytes, Future[list[Matrix]]] | None = None
        self._orders_ahead: dict[tuple[int, int], Future[NDArray[np.int32]]] = {}
        self.bytes = (int(pieces.rows.sum()) if self.resident else 2 * self._budget_rows) * row_bytes
        self._buffers = Buffers(self.backend)
        self._batch_labels = self.backend.integers(np.zeros(batch_size, np.int32))
        self._first_rows = np.zeros(len(pieces), np.int64)
        self._frames: Array = None
        self._labels: Array = None
        self._order: Array = None

    def plan(self, epoch: int) -> list[Block]:
        random = np.random.default_rng([self.seed, epoch])
        chosen = self._balanced_pieces(random) if self._balance else np.arange(len(self._pieces))
        groups = [chosen] if self.resident else self._divide(random.permutation(chosen))
        counts = (int(self._examples_in(group).sum()) for group in groups)
        return [
            Block(epoch, number, group, -(-count // self.batch_size))
            for number, (group, count) in enumerate(zip(groups, counts, strict=True))
        ]

    def load(self, block: Block, following: Block | None = None) -> None:
        """While this block trains, a thread shuffles the following one if it is resident, and otherwise reads it."""
        self._bring(block.pieces)
        ready = self._orders_ahead.pop((block.epoch, block.number), None)
        self._order = self.backend.integers(ready.result() if ready else self._shuffled(block))
        if following and self.resident:
            self._orders_ahead = {(following.epoch, following.number): in_background(lambda: self._shuffled(following))}
        elif following and not self._data.pending.on_device:
            wanted = np.unique(following.pieces)
            self._ahead = wanted.tobytes(), in_background(lambda: list(self._chunks(wanted, alone=True)))

    def draw(self, clock: Clock) -> tuple[Array, Array]:
        """Return the inputs and targets of the clock's batch of the loaded block."""
        inputs = self._buffers.get("batch", self.batch_size, self._network.width)
        self.backend.dense.gather(self._frames, self._labels, self._order, clock, inputs, self._batch_labels)
        return inputs, self._batch_labels

    def in_order(self) -> Iterator[Array]:
        """Yield every frame once, in batches."""
        everything = np.arange(len(self._pieces))
        for group in [everything] if self.resident else self._divide(everything):
            self._bring(group)
            for first in range(0, len(self._frames), self.batch_size):
                yield self._frames[first : first + self.batch_size]

    def class_shares(self) -> np.ndarray:
        """Return each class's share of the examples in an epoch."""
        chosen = np.concatenate([block.pieces for block in self.plan(0)])
        sizes = np.bincount(self._pieces.classes[chosen], self._examples_in(chosen))
        return sizes / sizes.sum()

    def _shuffled(self, block: Block) -> NDArray[np.int32]:
        random = np.random.default_rng([self.seed, block.epoch, block.number + 1])
        order = random.permutation(self._examples(block.pieces, random).astype(np.int32))
        # The last batch is filled from the first, so that every step has one shape and no example is left out.
        return np.resize(order, (block.steps * self.batch_size, *order.shape[1:]))

    def _read(self, number: int) -> Matrix:
        return self._data.read(self._pieces, number)

    def _examples_in(self, group: Indices) -> Indices:
        return self._pieces.rows[group]

    def _examples(self, group: Indices, random: np.random.Generator) -> Indices:
        rows = self._pieces.rows[group]
        return np.arange(rows.sum()) + np.repeat(self._first_rows[group] - (np.cumsum(rows) - rows), rows)

    def _divide(self, chosen: Indices) -> list[Indices]:
        """Blocks of about equal size, none over the budget."""
        ends = np.cumsum(self._pieces.rows[chosen])
        count = -(-int(ends[-1]) // (self._budget_rows - int(self._pieces.rows.max())))
        groups = np.split(chosen, np.searchsorted(ends, ends[-1] * np.arange(1, count) / count, side="right"))
        return [group for group in groups if len(group)]

    def _balanced_pieces(self, random: np.random.Generator) -> Indices:
        """About the same number of examples from every class: the geometric mean of their sizes."""
        members = [np.flatnonzero(self._pieces.classes == label) for label in np.unique(self._pieces.classes)]
        sizes = np.array([self._examples_in(group).sum() for group in members])
        shares = np.exp(np.log(sizes).mean()) / sizes
        return np.concatenate(
            [
                np.resize(random.permutation(group), max(1, round(len(group) * share)))
                for group, share in zip(members, shares, strict=True)
            ]
        )

    def _bring(self, group: Indices) -> None:
        """Put these pieces on the device."""
        if self.resident and self._frames is not None:
            return
        wanted = np.arange(len(self._pieces)) if self.resident else np.unique(group)
        rows = self._pieces.rows[wanted]
        self._first_rows[wanted] = np.cumsum(rows) - rows
        capacity = int(rows.sum()) if self.resident else self._budget_rows
        self._frames = self._buffers.get("block", capacity, self._network.width)[: int(rows.sum())]
        self._labels = self.backend.integers(np.repeat(self._pieces.classes[wanted], rows))
        ahead, self._ahead = self._ahead, None
        is_read = ahead is not None and ahead[0] == wanted.tobytes()
        first = 0
        for frames in ahead[1].result() if ahead and is_read else self._chunks(wanted):
            self._store(frames, self._frames[first : first + len(frames)])
            first += len(frames)

    def _store(self, frames: Matrix, out: Array) -> None:
        self.backend.dense.normalize(frames, self._network.input_mean, self._network.input_scale, out)

    def _chunks(self, wanted: Indices, alone: bool = False) -> Iterator[Matrix]:
        """`alone` leaves the other cores to training."""
        rows = self._pieces.rows[wanted]
        parts = map(self._read, wanted) if alone else self._data.read_each(self._read, self._pieces, wanted)
        for count in np.unique((np.cumsum(rows) - rows) // ROWS_PER_UPLOAD, return_counts=True)[1].tolist():
            yield np.concatenate(list(itertools.islice(parts, count)))
