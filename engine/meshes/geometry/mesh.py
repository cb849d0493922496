"""One triangle mesh."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # [vertices, 3]
    faces: np.ndarray  # [faces, 3]

    @property
    def crossed(self) -> np.ndarray:
        """Each face's normal times twice its area."""
        first, second, third = self.vertices[self.faces.T]
        return np.cross(second - first, third - first)

    @property
    def areas(self) -> np.ndarray:
        return np.linalg.norm(self.crossed, axis=1) / 2

    @cached_property
    def used(self) -> np.ndarray:
        """Which vertices belong to a face. The others are neither trained on nor scored."""
        return np.bincount(self.faces.ravel(), minlength=len(self.vertices)) > 0

    @property
    def sides(self) -> np.ndarray:
        """[3 faces, 2]: side k of face f is row 3f + k, and runs from corner k to the next."""
        return self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)

    @property
    def side_keys(self) -> np.ndarray:
        """A number for each side, the same for all the sides of one edge."""
        return np.sort(self.sides) @ [len(self.vertices), 1]

    @property
    def edges(self) -> np.ndarray:
        """Each once, as [2, edges]."""
        size = len(self.vertices)
        return np.stack(np.divmod(np.unique(self.side_keys), size))

    @property
    def centroid(self) -> np.ndarray:
        return np.average(self.vertices[self.faces].mean(axis=1), axis=0, weights=self.areas)

    @property
    def placement(self) -> np.ndarray:
        """[4, 4]: from the standardised mesh back to this one."""
        matrix = np.diag([*[np.sqrt(self.areas.sum())] * 3, 1.0])
        matrix[:3, 3] = self.centroid
        return matrix

    def placed(self, matrix: np.ndarray) -> "Mesh":
        return Mesh(self.vertices @ matrix[:3, :3].T + matrix[:3, 3], self.faces)

    def standardised(self) -> "Mesh":
        """With an area of one and its centroid at the origin, where the unused vertices go too."""
        vertices = np.where(self.used[:, None], self.vertices - self.centroid, 0) / np.sqrt(self.areas.sum())
        return Mesh(vertices.astype(np.float32), self.faces.astype(np.int32))
