"""How well a network does on held-out data."""

from collections.abc import Iterator

import numpy as np

from aclib.io.records import Matrix
from aclib.nnet.batches import BatchSource
from aclib.nnet.clips import embed_clip
from aclib.nnet.network import Network
from aclib.nnet.steps import ROWS_PER_PASS
from aclib.selection import Selection


class Validation:
    def __init__(self, network: Network, data: Selection, budget: int, by_recall: bool) -> None:
        self._network, self._data, self._by_recall = network, data, by_recall
        self._frames = BatchSource(network, data, ROWS_PER_PASS, budget, seed=0)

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
        classes = len(self._network.shape.classes)
        right, counts = np.zeros(classes), np.zeros(classes)
        for log_posteriors, labels in self._predictions():
            correct = (log_posteriors.argmax(axis=1) == labels) & np.isfinite(log_posteriors).all(axis=1)
            right += np.bincount(labels, correct, classes)
            counts += np.bincount(labels, minlength=classes)
        return right, counts

    def _predictions(self) -> Iterator[tuple[Matrix, np.ndarray]]:
        network = self._network
        if network.blocks:
            clips = self._data.pieces(None)
            for number in range(len(clips)):
                embedding = embed_clip(network, self._data.read(clips, number))
                yield network.log_posteriors(embedding), clips.classes[number : number + 1]
        else:
            for inputs, labels in self._frames.in_order():
                yield network.log_posteriors(network.embed(inputs)), labels
