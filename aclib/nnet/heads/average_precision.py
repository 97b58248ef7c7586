"""The sigmoid head's metric: how well its logits rank what is present above what is absent, all classes together."""

import numpy as np

from aclib.backend.base import Array, Backend
from aclib.backend.ops.scenes import SpanKind
from aclib.core.arrays import Indices, Matrix
from aclib.corpus.selection import Selection
from aclib.nnet.heads.head import Metric
from aclib.nnet.spans import row_targets, spans_of

LOGIT_RANGE, BINS = 20, 2000  # counted in bins, so that memory does not grow with the data


class AveragePrecision(Metric):
    """It ranks frames where there are timed events, and otherwise utterances, by their highest logit."""

    def __init__(self, backend: Backend, data: Selection, rows: Indices) -> None:
        self._backend = backend
        self._data = data
        self._rows = rows
        self._is_timed = any(targets.events for targets in data.targets)
        self._counts = np.zeros((2, BINS))  # absent and present
        self._utterance = 0
        self._waiting: list[Matrix] = []

    def add(self, logits: Array) -> None:
        """Each call's rows must belong to one utterance."""
        self._waiting.append(self._backend.download(logits))
        if sum(map(len, self._waiting)) == self._rows[self._utterance]:
            self._count(np.concatenate(self._waiting))
            self._waiting = []
            self._utterance += 1

    def result(self) -> float:
        absent, present = self._counts[:, ::-1]
        precisions = present.cumsum() / np.maximum((absent + present).cumsum(), 1)
        return 100 * float(present @ precisions / max(1, present.sum()))

    @property
    def chance(self) -> float:
        """What a constant answer scores."""
        return 100 * float(self._counts[1].sum() / max(1, self._counts.sum()))

    def _count(self, logits: Matrix) -> None:
        stride = -(-int(self._data.archive.lengths[self._data.positions[self._utterance]]) // len(logits))
        targets = row_targets(spans_of(self._data, self._utterance), 0, len(logits), stride, logits.shape[1])
        if self._is_timed:
            is_present, is_absent = targets == SpanKind.PRESENT, targets == 0
        else:
            logits = logits.max(axis=0)
            is_present, is_absent = (targets == SpanKind.TAGGED).any(axis=0), (targets == 0).all(axis=0)
        shares = (np.clip(np.nan_to_num(logits), -LOGIT_RANGE, LOGIT_RANGE) + LOGIT_RANGE) / (2 * LOGIT_RANGE)
        bins = (shares * (BINS - 1)).astype(np.int64)
        for counts, chosen in zip(self._counts, (is_absent, is_present), strict=True):
            counts += np.bincount(bins[chosen], minlength=BINS)
