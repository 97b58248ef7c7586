"""How well a network does on held-out data."""

from collections.abc import Iterator

import numpy as np

from aclib.backend.base import Array
from aclib.corpus.selection import Selection
from aclib.nnet.batches import BatchSource
from aclib.nnet.clips import embed_clip
from aclib.nnet.network import Network
from aclib.nnet.steps import ROWS_PER_PASS


class Validation:
    def __init__(self, network: Network, data: Selection, budget: int, by_recall: bool) -> None:
        self._network, self._data, self._by_recall = network, data, by_recall
        self._frames = BatchSource(network, data, ROWS_PER_PASS, budget, seed=0)
        self._clips = data.pieces(None)
        self._labels = np.repeat(self._clips.classes, 1 if network.blocks else self._clips.rows)
        self._answers = network.backend.zeros(len(self._labels), fp32=True)

    def __call__(self) -> float:
        """Accuracy, or mean recall, in percent."""
        if self._by_recall:
            return self.mean_recall()
        right, counts = self._count()
        return 100 * float(right.sum() / counts.sum())

    def mean_recall(self) -> float:
        right, counts = self._count()
        return 100 * float(np.mean(right[counts > 0] / counts[counts > 0]))

    def _count(self) -> tuple[np.ndarray, np.ndarray]:
        """The answers gather on the device, which then never waits for the host."""
        network, first = self._network, 0
        for embeddings in self._embeddings():
            answers, first = self._answers[first : first + len(embeddings)], first + len(embeddings)
            network.backend.losses.best_classes(network.logits(embeddings), answers)
        right = self._labels[network.backend.download(self._answers) == self._labels]
        classes = len(network.shape.classes)
        return np.bincount(right, minlength=classes), np.bincount(self._labels, minlength=classes)

    def _embeddings(self) -> Iterator[Array]:
        network, clips = self._network, self._clips
        if network.blocks:
            return (embed_clip(network, self._data.read(clips, number)) for number in range(len(clips)))
        return map(network.embed, self._frames.in_order())
