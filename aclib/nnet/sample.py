"""A trained network's answers for some of its training data, spread evenly over each class."""

import numpy as np

from aclib.core.arrays import Matrix
from aclib.corpus.selection import Selection
from aclib.nnet.clips import embed_windows
from aclib.nnet.crops import cut_clips
from aclib.nnet.network import Network
from aclib.nnet.shape import Shape

SAMPLE_PIECES, LEAST_PIECES_PER_CLASS, SAMPLE_FRAMES = 1000, 16, 10_000
PIECES_AT_ONCE = 16


class Sample:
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
        self.embeddings_by_class = [points[labels == label] for label in range(len(data.classes))]


def _loudest_window(frames: Matrix, shape: Shape) -> Matrix:
    first = min(int(frames.max(axis=1).argmax()) - shape.clip_frames // 2, len(frames) - shape.clip_frames)
    return frames[max(0, first) :][: shape.clip_frames]


def _some(items: np.ndarray, most: int) -> np.ndarray:
    count = min(most, len(items))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count)]
