"""One embedding per clip, with the class centroids."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from aclib.core.errors import AclibError
from aclib.io.records import Table


@dataclass(frozen=True)
class Embeddings:
    classes: tuple[str, ...]
    labels: np.ndarray  # indices into `classes`
    points: np.ndarray

    @classmethod
    def read(cls, table: Table, labels: Mapping[str, str]) -> "Embeddings":
        """A clip with several frames counts as their mean."""
        classes = tuple(sorted(set(labels.values())))
        if len(classes) < 2 or table.header.width < 2:
            raise AclibError(f"{table.name}: a plot needs at least two classes and two values per frame")
        points = {utterance.key: utterance.frames.mean(axis=0) for utterance in table.only(labels).utterances}
        return cls(classes, np.array([classes.index(labels[key]) for key in points]), np.array(list(points.values())))

    @property
    def centroids(self) -> np.ndarray:
        return np.array([self.points[self.labels == label].mean(axis=0) for label in range(len(self.classes))])

    def in_unit_square(self) -> "Embeddings":
        """Projected onto two principal components if wider than two."""
        points = self.points
        if points.shape[1] > 2:
            from sklearn.decomposition import PCA

            points = PCA(2, random_state=0).fit_transform(points)
        return Embeddings(
            self.classes, self.labels, (points - points.min(axis=0)) / np.maximum(np.ptp(points, 0), 1e-12)
        )

    def distances(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """From a class's clips to its own centroid, and to every other."""
        own = self.points[self.labels == label]
        distances = np.stack([np.linalg.norm(own - centroid, axis=1) for centroid in self.centroids], axis=1)
        return distances[:, label], np.delete(distances, label, axis=1).ravel()
