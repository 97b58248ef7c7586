"""How like its class's training data an embedding is: about 1 for a typical one, and 0 for an unrelated one.

It is the cosine to the class's centroid, seen from the middle of all centroids, over that cosine's mean in training.
Being free of any scale, a threshold on it carries over from one network to another that was trained alike.
"""

import numpy as np

from aclib.io.records import Matrix
from aclib.nnet.clips import embed_windows, without_silence
from aclib.nnet.crops import cut_clips
from aclib.nnet.network import Network
from aclib.nnet.shape import Shape
from aclib.selection import Selection

ORIGIN, CENTROIDS = "familiarity.origin", "familiarity.centroids"
SAMPLE_PIECES, LEAST_PIECES_PER_CLASS, SAMPLE_FRAMES = 1000, 16, 10_000
PIECES_AT_ONCE = 16
TINY = np.float32(1e-12)


class Sample:
    """A trained network's answers for some of its training data, spread evenly over each class."""

    def __init__(self, network: Network, data: Selection) -> None:
        pieces = cut_clips(data, network.shape) if network.blocks else data.pieces()
        per_class = max(LEAST_PIECES_PER_CLASS, SAMPLE_PIECES // len(data.classes))
        members = [np.flatnonzero(pieces.classes == label) for label in range(len(data.classes))]
        pieces = pieces.subset(
            np.isin(np.arange(len(pieces)), np.concatenate([_some(own, per_class) for own in members]))
        )
        rows = (
            np.ones(len(pieces), int)
            if network.blocks
            else np.minimum(pieces.rows, max(1, SAMPLE_FRAMES // len(pieces)))
        )
        embeddings, answers = [], []
        for first in range(0, len(pieces), PIECES_AT_ONCE):
            numbers = range(first, min(first + PIECES_AT_ONCE, len(pieces)))
            if network.blocks:
                x = embed_windows(network, [_loudest_window(data.read(pieces, n), network.shape) for n in numbers])
            else:
                frames = np.concatenate([_some(data.read(pieces, n), rows[n]) for n in numbers])
                x = network.embed(network.normalize(frames))
            embeddings.append(network.backend.download(x))
            answers.append(network.log_posteriors(x).argmax(axis=1))
        labels = np.repeat(pieces.classes, rows)
        self.clips, right, points = len(pieces), np.concatenate(answers) == labels, np.concatenate(embeddings)
        self.mean_recall = 100 * float(np.mean(np.bincount(labels, right) / np.bincount(labels)))
        self._by_class = [points[labels == label] for label in range(len(data.classes))]

    def arrays(self) -> dict[str, Matrix]:
        origin = np.mean([points.mean(axis=0) for points in self._by_class], axis=0)
        means = np.array([_unit(points - origin).mean(axis=0) for points in self._by_class])
        return {ORIGIN: origin, CENTROIDS: means / (np.vecdot(means, means)[:, None] + TINY)}


def familiarities(arrays: dict[str, Matrix], embeddings: Matrix) -> Matrix:
    """Rows x classes."""
    return _unit(embeddings - arrays[ORIGIN]) @ arrays[CENTROIDS].T


def _loudest_window(frames: Matrix, shape: Shape) -> Matrix:
    frames = without_silence(frames, shape.silence)
    first = min(int(frames.max(axis=1).argmax()) - shape.clip_frames // 2, len(frames) - shape.clip_frames)
    return frames[max(0, first) :][: shape.clip_frames]


def _unit(rows: Matrix) -> Matrix:
    return rows / np.sqrt(np.vecdot(rows, rows) + TINY)[:, None]


def _some(items: np.ndarray, most: int) -> np.ndarray:
    count = min(most, len(items))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count)]
