"""The utterances of an archive that a trainer uses, with their targets."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from aclib.core.arrays import Indices, Mask, Matrix
from aclib.core.errors import AclibError, name_some
from aclib.core.targets import BACKGROUND, Targets, class_name
from aclib.io.records import Header, Utterance
from aclib.parallel.jobs import ordered_map
from aclib.steps.chain import Chain
from aclib.steps.provenance import Pair

PIECE_FRAMES = 1000
VALUES_WORTH_A_THREAD, MOST_THREADS = 100_000, 8


class RandomAccess(Protocol):
    """An archive, or a view of one with other keys."""

    path: str
    header: Header
    keys: list[str]
    lengths: Indices
    starts: np.ndarray
    margins: Indices

    @property
    def sources(self) -> list[str]: ...

    def whole(self, index: int) -> Utterance: ...

    def excerpt(self, index: int, first: int, last: int, context: tuple[int, int] = (0, 0)) -> Utterance: ...


@dataclass(frozen=True)
class Pieces:
    """Runs of frames: the unit that is read, shuffled among blocks and resampled."""

    owners: Indices  # each one's utterance, by its place in the selection
    firsts: Indices  # frames of that utterance
    lasts: Indices
    rows: Indices  # after the pending steps
    classes: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, chosen: Mask) -> "Pieces":
        return Pieces(*(column[chosen] for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Selection:
    archive: RandomAccess
    pending: Chain  # steps that run on the frames as they are read
    positions: Indices  # in the archive
    targets: tuple[Targets, ...]
    classes: tuple[str, ...]
    threads: int = 1  # for the pending steps

    @classmethod
    def of(
        cls, archive: RandomAccess, pending: Chain, labels: Mapping[str, str], classes: tuple[str, ...] | None = None
    ) -> "Selection":
        """Select the keys that have one label each, in the archive's order. Background is then a class like any."""
        positions = [position for position, key in enumerate(archive.keys) if key in labels]
        if len(positions) < len(labels):
            missing = sorted(set(labels) - set(archive.keys))
            raise AclibError(f"{len(missing)} labelled keys are not in {archive.path}: {name_some(missing)}")
        if not positions:
            raise AclibError("it has no utterances")
        targets_of = {label: Targets.of_label(label) for label in set(labels.values())}
        found = set(map(class_name, targets_of))
        classes = classes or tuple(sorted(found))
        if unknown := sorted(found - set(classes)):
            raise AclibError(f"these classes have no training data: {name_some(unknown)}")
        targets = tuple(targets_of[labels[archive.keys[position]]] for position in positions)
        return cls(archive, pending, np.array(positions), targets, classes)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def header(self) -> Header:
        return self.pending.header(self.archive.header)

    @property
    def keys(self) -> list[str]:
        return [self.archive.keys[position] for position in self.positions]

    @property
    def sources(self) -> list[str]:
        return [self.archive.sources[position] for position in self.positions]

    @property
    def lengths(self) -> Indices:
        return self.archive.lengths[self.positions]

    @cached_property
    def labels(self) -> list[tuple[str, ...]]:
        """What each utterance holds: its classes, or background."""
        return [targets.labels or (BACKGROUND,) for targets in self.targets]

    @cached_property
    def is_background(self) -> Mask:
        return np.array([labels == (BACKGROUND,) for labels in self.labels])

    @cached_property
    def class_number_of(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.classes)}

    @cached_property
    def class_numbers(self) -> NDArray[np.int32]:
        """The place of each utterance's first label among the classes, or -1."""
        return np.array([self.class_number_of.get(labels[0], -1) for labels in self.labels], np.int32)

    @property
    def pairs(self) -> list[Pair]:
        """The source with each label of each utterance."""
        return [(source, label) for source, labels in zip(self.sources, self.labels, strict=True) for label in labels]

    @property
    def median_frames(self) -> int:
        """The median length of the sounds, and not of the background between them."""
        return int(np.median(self.lengths if self.is_background.all() else self.lengths[~self.is_background]))

    def with_any_pair(self, test: Callable[[str, str], bool]) -> Mask:
        """Tell the utterances whose source passes the test with one of their labels."""
        both = zip(self.sources, self.labels, strict=True)
        return np.array([any(test(source, label) for label in labels) for source, labels in both])

    def subset(self, chosen: Mask) -> "Selection":
        targets = tuple(self.targets[place] for place in np.flatnonzero(chosen))
        return replace(self, positions=self.positions[chosen], targets=targets)

    def pieces(self, least_frames: int | None = PIECE_FRAMES) -> Pieces:
        """Cut long utterances evenly into runs of under twice `least_frames`, where the pending steps allow it."""
        lengths = self.lengths
        counts = np.ones_like(lengths)
        if least_frames and not self.pending.needs_whole:
            counts = np.maximum(1, lengths // least_frames)
        owners = np.repeat(np.arange(len(self)), counts)
        ranks = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
        firsts = lengths[owners] * ranks // counts[owners]
        lasts = lengths[owners] * (ranks + 1) // counts[owners]
        rows = np.ones_like(firsts) if self.pending.pools else -((firsts - lasts) // self.pending.stride)
        return Pieces(owners, firsts, lasts, rows, self.class_numbers[owners])

    def read(self, pieces: Pieces, number: int) -> Matrix:
        position = int(self.positions[pieces.owners[number]])
        context = tuple(self.archive.margins[position].tolist()) if self.pending.needs_whole else self.pending.context
        excerpt = self.archive.excerpt(position, int(pieces.firsts[number]), int(pieces.lasts[number]), context)
        if not np.isfinite(excerpt.padded[:]).all():
            raise AclibError(f"{self.archive.path}: {excerpt.key} holds a value that is not finite")
        return self.pending.frames_of(excerpt)

    def surroundings(self, pieces: Pieces, number: int, most: int) -> tuple[Matrix, Matrix]:
        """Return up to so many frames before and after a sound that was cut from a recording.

        There are none for background, or if steps are pending.
        """
        owner = pieces.owners[number]
        position = int(self.positions[owner])
        if most <= 0 or self.is_background[owner] or self.pending.steps or not self.archive.margins[position].any():
            nothing = np.zeros((0, self.header.width), np.float32)
            return nothing, nothing
        excerpt = self.archive.excerpt(position, int(pieces.firsts[number]), int(pieces.lasts[number]), (most, most))
        return excerpt.padded[: excerpt.margins[0]], excerpt.padded[len(excerpt.padded) - excerpt.margins[1] :]

    def read_each(self, read: Callable[[int], Matrix], pieces: Pieces, numbers: Indices) -> Iterator[Matrix]:
        """Read side by side, where the host has steps to run on pieces that repay a thread."""
        is_large = pieces.rows[numbers].mean() * self.header.width >= VALUES_WORTH_A_THREAD
        is_parallel = is_large and self.pending.steps and not self.pending.on_device
        return ordered_map(read, numbers.tolist(), min(self.threads, MOST_THREADS) if is_parallel else 1)

    def matrices(self) -> Iterator[Matrix]:
        pieces = self.pieces()
        return self.read_each(partial(self.read, pieces), pieces, np.arange(len(pieces)))

    def signature(self, *more: Any) -> str:
        """Return what tells one training run from another, for checkpoints."""
        steps = [(step.kind, step.options) for step in self.header.steps]
        described = [self.keys, self.sources, self.targets, self.lengths.tolist(), steps, more]
        return hashlib.sha256(json.dumps(described, default=repr).encode()).hexdigest()
