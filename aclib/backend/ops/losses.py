"""Losses and class scores. Logits are always fp32."""

from abc import ABC, abstractmethod

from aclib.backend.base import Array


class LossOps(ABC):
    @abstractmethod
    def log_softmax(self, logits: Array) -> None:
        """In place, along each row."""

    @abstractmethod
    def cross_entropy(self, logits: Array, labels: Array, weight: float, delta: Array, totals: Array) -> None:
        """Add `weight` times each row's loss to that row of `totals`, and store the gradient of that in `delta`."""
