"""How like its class's training data an embedding is: about 1 for a typical one, and 0 for an unrelated one.

It is the cosine to the class's centroid, seen from the middle of all centroids, over that cosine's mean in training.
Being free of any scale, a threshold on it carries over from one network to another that was trained alike.
"""

from collections.abc import Sequence

import numpy as np

from aclib.core.arrays import Matrix

ORIGIN, CENTROIDS = "familiarity.origin", "familiarity.centroids"
TINY = np.float32(1e-12)


def familiarity_arrays(embeddings_by_class: Sequence[Matrix]) -> dict[str, Matrix]:
    """Return what a model saves to measure it by."""
    origin = np.mean([points.mean(axis=0) for points in embeddings_by_class], axis=0)
    means = np.array([_unit(points - origin).mean(axis=0) for points in embeddings_by_class])
    return {ORIGIN: origin, CENTROIDS: means / (np.vecdot(means, means)[:, None] + TINY)}


def familiarities(origin: Matrix, centroids: Matrix, embeddings: Matrix) -> Matrix:
    """Return the familiarity of each embedding with each class: `(rows, classes)`."""
    return _unit(embeddings - origin) @ centroids.T


def _unit(rows: Matrix) -> Matrix:
    return rows / np.sqrt(np.vecdot(rows, rows) + TINY)[:, None]
