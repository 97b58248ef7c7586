"""A trained classifier's answers for some of its training data, spread evenly over each class."""

from collections.abc import Sequence

import numpy as np

from aclib.backend.base import Array
from aclib.core.arrays import Matrix
from aclib.corpus.selection import Pieces, Selection
from aclib.nnet.embedding import embed_short_clips
from aclib.nnet.heads.exclusive import mean_recall
from aclib.nnet.layers.layer import Pass
from aclib.nnet.network import Network

SAMPLE_PIECES, LEAST_PIECES_PER_CLASS, SAMPLE_FRAMES = 1000, 16, 10_000
PIECES_AT_ONCE = 16


class Sample:
    def __init__(self, network: Network, data: Selection, pieces: Pieces) -> None:
        class_numbers = range(len(data.classes))
        per_class = max(LEAST_PIECES_PER_CLASS, SAMPLE_PIECES // len(data.classes))
        chosen = np.concatenate([spread(np.flatnonzero(pieces.classes == n), per_class) for n in class_numbers])
        pieces = pieces.subset(np.isin(np.arange(len(pieces)), chosen))
        most_rows = 1 if network.pools else max(1, SAMPLE_FRAMES // len(pieces))
        embeddings, answers = [], []
        for first in range(0, len(pieces), PIECES_AT_ONCE):
            numbers = range(first, min(first + PIECES_AT_ONCE, len(pieces)))
            x = _embed(network, [data.read(pieces, number) for number in numbers], most_rows)
            embeddings.append(network.backend.download(x))
            answers.append(network.backend.download(network.head.logits(x, Pass(len(x)))).argmax(axis=1))
        truth = np.repeat(pieces.classes, np.minimum(pieces.rows, most_rows))
        points = np.concatenate(embeddings)
        self.clips = len(pieces)
        self.mean_recall = mean_recall(truth, np.concatenate(answers) == truth)
        self.embeddings_by_class = [points[truth == number] for number in class_numbers]


def spread(items: np.ndarray, most: int) -> np.ndarray:
    """Return up to so many of the items, evenly spaced."""
    count = min(most, len(items))
    return items[(2 * np.arange(count) + 1) * len(items) // max(1, 2 * count)]


def _embed(network: Network, clips: Sequence[Matrix], most_rows: int) -> Array:
    if clip := network.layout.clip:
        return embed_short_clips(network, clip, [_loudest_window(frames, clip.frames) for frames in clips])
    frames = np.concatenate([spread(frames, most_rows) for frames in clips])
    return network.embed(network.inputs_for(frames[:, None]), Pass(len(frames)))


def _loudest_window(frames: Matrix, length: int) -> Matrix:
    first = min(int(frames.max(axis=1).argmax()) - length // 2, len(frames) - length)
    return frames[max(0, first) :][:length]
