"""Validation data that shares no recording with the training data."""

from collections.abc import Sequence

import numpy as np

from aclib.core.errors import AclibError, name_some
from aclib.corpus.sampling import choose_sources
from aclib.corpus.selection import Selection
from aclib.io.records import StepRecord
from aclib.steps import provenance

HELD_OUT_SHARE = 0.1


def hold_out(data: Selection, earlier: Sequence[StepRecord], seed: int) -> tuple[Selection, Selection | None]:
    """Training and validation data. A net on top of another keeps that one's split, whose outputs are honest."""
    pairs = data.pairs
    inherited = provenance.pairs_in(earlier, provenance.HELD_OUT) - provenance.pairs_in(earlier, provenance.FITTED)
    held = np.array([pair in inherited for pair in pairs])
    if not held.any() or len(set(data.targets[~held])) < len(data.classes):
        sources = choose_sources(pairs, HELD_OUT_SHARE, seed)
        held = np.array([source in sources for source, _ in pairs])
    return data.subset(~held), data.subset(held) if held.any() else None


def check_apart(train: Selection, valid: Selection, earlier: Sequence[StepRecord]) -> None:
    for trained, whose in (
        (set(train.pairs), "the training data"),
        (provenance.pairs_in(earlier, provenance.FITTED), "an earlier network's training data"),
    ):
        if leaked := [key for key, pair in zip(valid.keys, valid.pairs, strict=True) if pair in trained]:
            raise AclibError(
                f"validation keys share their source recording and class with {whose}: {name_some(leaked)}"
            )
