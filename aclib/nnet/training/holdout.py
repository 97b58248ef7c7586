"""Validation data that shares no recording with the training data, nor with that of an earlier network."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.corpus.sampling import choose_sources
from aclib.corpus.selection import Selection
from aclib.io.records import StepRecord
from aclib.steps.provenance import Pair, Seen, is_among, under_any_class

HELD_OUT_SHARE = 0.1


def hold_out(data: Selection, earlier: Sequence[StepRecord], seed: int) -> tuple[Selection, Selection | None]:
    """Return training and validation data.

    A network that builds on another keeps that one's validation recordings, and adds some for any new class.
    """
    seen, pairs = Seen(earlier), data.pairs
    fitted_sources = {source for source, _ in seen.fitted}
    unseen_pairs = [pair for pair in pairs if pair[0] not in fitted_sources]
    held = {source for source, _ in seen.held_out} - fitted_sources
    if _labels(pair for pair in pairs if pair[0] not in held) != _labels(pairs):
        held = set()  # they are all that some class now has
    covered = _labels(pair for pair in pairs if pair[0] in held)
    uncovered_sources = {source for source, label in unseen_pairs if label not in covered}
    held |= choose_sources([pair for pair in unseen_pairs if pair[0] in uncovered_sources], HELD_OUT_SHARE, seed)

    # An epoch chosen on some classes alone would favour them over the rest.
    if lacking := sorted(_labels(pairs) - _labels(unseen_pairs)):
        log.info("an earlier network was trained on every recording of %s, so none can validate", name_some(lacking))
        return data, None
    is_held = np.array([source in held for source in data.sources])
    return (data.subset(~is_held), data.subset(is_held)) if is_held.any() else (data, None)


def check_apart(train: Selection, valid: Selection, earlier: Sequence[StepRecord]) -> None:
    own = set(train.pairs)
    inherited = under_any_class(Seen(earlier).fitted, confirmed=own)
    for trained, whose in ((own, "the training data"), (inherited, "an earlier network's training data")):
        is_leaked = valid.with_any_pair(partial(is_among, trained))
        if is_leaked.any():
            leaked = name_some(valid.subset(is_leaked).keys)
            raise AclibError(f"validation keys share their source recording and class with {whose}: {leaked}")


def _labels(pairs: Iterable[Pair]) -> set[str]:
    return {label for _, label in pairs}
