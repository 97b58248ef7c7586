"""The utterances of an archive that a trainer uses, with their classes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, name_some
from aclib.core.targets import BACKGROUND
from aclib.io.archive import Archive
from aclib.io.records import Header
from aclib.parallel.jobs import ordered_map
from aclib.steps.chain import Chain
from aclib.steps.provenance import ANY_CLASS, Pair

PIECE_FRAMES = 1000
VALUES_WORTH_A_THREAD, MOST_THREADS = 100_000, 8


@dataclass(frozen=True)
class Pieces:
    """Runs of frames: the unit that is read, shuffled among blocks and resampled."""

    utterances: NDArray[np.int64]  # positions in the archive
    firsts: NDArray[np.int64]
    lasts: NDArray[np.int64]
    rows: NDArray[np.int64]  # after the pending steps
    classes: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, chosen: NDArray[np.bool_]) -> "Pieces":
        return Pieces(*(column[chosen] for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Selection:
    archive: Archive
    pending: Chain  # steps that run on the frames as they are read
    positions: NDArray[np.int64]
    targets: NDArray[np.int32]  # indices into `classes`
    classes: tuple[str, ...]
    threads: int = 1  # for the pending steps

    @classmethod
    def of(
        cls, archive: Archive, pending: Chain, labels: Mapping[str, str] | None, classes: tuple[str, ...] | None = None
    ) -> "Selection":
        """The labelled keys in the archive's order; without labels, every key."""
        labels = dict.fromkeys(archive.keys, ANY_CLASS) if labels is None else labels
        positions = [position for position, key in enumerate(archive.keys) if key in labels]
        if len(positions) < len(labels):
            missing = sorted(set(labels) - set(archive.keys))
            raise AclibError(f"{len(missing)} labelled keys are not in {archive.path}: {name_some(missing)}")
        if not positions:
            raise AclibError(f"{archive.path} has no utterances")
        classes = classes or tuple(sorted(set(labels.values())))
        if unknown := sorted(set(labels.values()) - set(classes)):
            raise AclibError(f"these classes have no training data: {name_some(unknown)}")
        number_of = {label: number for number, label in enumerate(classes)}
        targets = [number_of[labels[archive.keys[position]]] for position in positions]
        return cls(archive, pending, np.array(positions), np.array(targets, np.int32), classes)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def header(self) -> Header:
        return self.pending.header(self.archive.header)

    @property
    def keys(self) -> list[str]:
        return [self.archive.keys[position] for position in self.positions]

    @property
    def pairs(self) -> list[Pair]:
        sources = self.archive.sources
        return [(sources[p], self.classes[t]) for p, t in zip(self.positions, self.targets, strict=True)]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.archive.lengths[self.positions]

    @property
    def median_frames(self) -> int:
        """Of the sounds, and not of the background between them."""
        is_sound = np.array(self.classes)[self.targets] != BACKGROUND
        return int(np.median(self.lengths[is_sound] if is_sound.any() else self.lengths))

    def subset(self, chosen: NDArray[np.bool_]) -> "Selection":
        return replace(self, positions=self.positions[chosen], targets=self.targets[chosen])

    def pieces(self, least_frames: int | None = PIECE_FRAMES) -> Pieces:
        """Long utterances cut evenly into runs of under twice `least_frames`, where the pending steps allow it."""
        lengths = self.lengths
        divisible = least_frames and self.pending.context is not None
        counts = np.maximum(1, lengths // least_frames) if least_frames and divisible else np.ones_like(lengths)
        owners = np.repeat(np.arange(len(self)), counts)
        ranks = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
        firsts, lasts = (lengths[owners] * rank // counts[owners] for rank in (ranks, ranks + 1))
        rows = np.ones_like(firsts) if any(step.pools for step in self.pending.steps) else lasts - firsts
        return Pieces(self.positions[owners], firsts, lasts, rows, self.targets[owners])

    def read(self, pieces: Pieces, number: int) -> Matrix:
        position = int(pieces.utterances[number])
        context = self.pending.context or tuple(self.archive.margins[position])
        excerpt = self.archive.excerpt(position, int(pieces.firsts[number]), int(pieces.lasts[number]), context)
        if not np.isfinite(excerpt.padded[:]).all():
            raise AclibError(f"{self.archive.path}: {excerpt.key} holds a value that is not finite")
        return self.pending.frames_of(excerpt)

    def surroundings(self, pieces: Pieces, number: int, most: int) -> tuple[Matrix, Matrix]:
        """Up to so many frames before and after a sound that was cut from a recording; none if steps are pending."""
        position, empty = int(pieces.utterances[number]), np.zeros((0, self.header.width), np.float32)
        is_background = self.classes[pieces.classes[number]] == BACKGROUND
        if most <= 0 or is_background or self.pending.steps or not self.archive.margins[position].any():
            return empty, empty
        excerpt = self.archive.excerpt(position, int(pieces.firsts[number]), int(pieces.lasts[number]), (most, most))
        return excerpt.padded[: excerpt.margins[0]], excerpt.padded[len(excerpt.padded) - excerpt.margins[1] :]

    def read_each(self, read: Callable[[int], Matrix], pieces: Pieces, numbers: NDArray[np.int64]) -> Iterator[Matrix]:
        """Side by side, where the host has steps to run on pieces that repay a thread."""
        is_large = pieces.rows[numbers].mean() * self.header.width >= VALUES_WORTH_A_THREAD
        is_parallel = is_large and self.pending.steps and not self.pending.on_device
        return ordered_map(read, numbers.tolist(), min(self.threads, MOST_THREADS) if is_parallel else 1)

    def matrices(self) -> Iterator[Matrix]:
        pieces = self.pieces()
        return self.read_each(partial(self.read, pieces), pieces, np.arange(len(pieces)))

    def signature(self, *more: Any) -> str:
        """Tells one training run from another, for checkpoints."""
        steps = [(step.kind, step.options) for step in self.header.steps]
        described = json.dumps([self.keys, self.pairs, self.lengths.tolist(), steps, more], default=repr)
        return hashlib.sha256(described.encode()).hexdigest()
