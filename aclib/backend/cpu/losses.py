"""Losses on the CPU. Their matrices are only as wide as the classes, so NumPy is fast enough."""

import numpy as np

from aclib.backend.base import Array
from aclib.backend.ops.losses import LossOps

LOWEST_LOG = -60  # denormal gradients would slow every product that reads them


class CpuLosses(LossOps):
    def log_softmax(self, logits: Array) -> None:
        with np.errstate(invalid="ignore"):
            logits -= logits.max(axis=1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def cross_entropy(self, logits: Array, labels: Array, weight: float, delta: Array, totals: Array) -> None:
        rows = np.arange(len(logits))
        delta[...] = logits
        self.log_softmax(delta)
        totals -= weight * delta[rows, labels]
        np.exp(np.maximum(delta, LOWEST_LOG), out=delta)
        delta[rows, labels] -= 1
        delta *= weight
