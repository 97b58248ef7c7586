"""How well a network does on held-out data."""

from collections.abc import Iterator

import numpy as np

from aclib.backend.base import Array
from aclib.corpus.selection import Selection
from aclib.nnet.embedding import ROWS_PER_PASS, embed_clip, embed_sequence
from aclib.nnet.heads.head import Metric
from aclib.nnet.layers.layer import Pass
from aclib.nnet.network import Network
from aclib.nnet.training.batches import BatchSource


class Validation:
    def __init__(self, network: Network, data: Selection, budget: int) -> None:
        self.data = data
        self._network = network
        self._takes_single_frames = network.stride == 1 and network.reach == 0 and not network.takes_images
        self._pieces = data.pieces() if self._takes_single_frames else data.pieces(None)
        self._frames = BatchSource(network, data, self._pieces, ROWS_PER_PASS, budget, seed=0)
        rows = np.ones_like(self._pieces.rows) if network.pools else -(-self._pieces.rows // network.stride)
        self._rows = np.bincount(self._pieces.owners, rows).astype(np.int64)

    def score(self, by_recall: bool) -> float:
        """Return the head's metric in percent; `by_recall` gives every class the same weight."""
        return self.measured(by_recall).result()

    def measured(self, by_recall: bool) -> Metric:
        head = self._network.head
        metric = head.metric(self.data, self._rows, by_recall)
        for embeddings in self._embeddings():
            metric.add(head.logits(embeddings, Pass(len(embeddings))))
        return metric

    def _embeddings(self) -> Iterator[Array]:
        network = self._network
        if self._takes_single_frames:  # which can stay on the device
            yield from (network.embed(rows, Pass(len(rows))) for rows in self._frames.in_order())
            return
        for number in range(len(self._pieces)):
            frames = self.data.read(self._pieces, number)
            if network.layout.clip:
                yield embed_clip(network, network.layout.clip, frames)
            else:
                yield from embed_sequence(network, frames)
