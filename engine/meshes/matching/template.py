"""A matcher's template, as a shape that can be bent smoothly onto a mesh."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from engine.meshes.geometry.cells import farthest_points
from engine.meshes.geometry.cleaning import cleaned
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.geometry.operators import spectrum, tangent_frames, tangent_gradients, vertex_normals

MOST_LANDMARKS = 1600
EIGENFUNCTIONS = 40
STIFFNESS = 3e-6  # the cost of a mode, for each unit of its eigenvalue
LEAST_LOG_CHANCE = -14.0


@dataclass(frozen=True, eq=False)
class Template:
    """It bends by an affine map that varies smoothly: a mode is an eigenfunction times x, y, z or one."""

    owners: Tensor  # for each vertex of the matcher's template, the nearest landmark
    points: Tensor  # [landmarks, 3]
    mass: Tensor  # [landmarks], which sums to one
    modes: Tensor  # [landmarks, modes]
    slopes: Tensor  # [2, landmarks, modes]: the modes' tangent gradients
    stiffness: Tensor  # [modes]

    @classmethod
    def of(cls, mesh: Mesh) -> "Template":
        clean = cleaned(mesh)
        rows, vertices = farthest_points(clean.mesh.vertices, MOST_LANDMARKS), clean.mesh.vertices
        rows = rows[clean.origins[rows].argsort()]  # so a template that is all landmarks keeps its order
        values, functions, mass = spectrum(clean.mesh, min(EIGENFUNCTIONS, len(rows) // 8 + 1))
        modes = (functions[:, :, None] * np.insert(vertices, 3, 0.3, axis=1)[:, None]).reshape(len(vertices), -1)
        slopes = tangent_gradients(clean.mesh, tangent_frames(vertex_normals(clean.mesh)), modes)
        owners = KDTree(vertices[rows]).query(clean.points)[1]
        mass = np.bincount(owners[clean.origins], mass, len(rows)) + 1e-9
        parts = vertices[rows], mass / mass.sum(), modes[rows], slopes[:, rows], values.repeat(4)
        return cls(torch.from_numpy(owners), *(torch.from_numpy(part).float() for part in parts))

    @property
    def spacing(self) -> float:
        """Between landmarks, over √area."""
        return float(len(self.points) ** -0.5)

    def log_chances(self, logits: Tensor) -> Tensor:
        """From a matcher's logits, as [rows, landmarks]. Their floor lets the bent template overrule the matcher."""
        if len(self.owners) == len(self.points):
            return logits.log_softmax(dim=1).clamp_min_(LEAST_LOG_CHANCE)
        chances = logits.new_zeros(len(logits), len(self.points)).index_add_(1, self.owners, logits.softmax(dim=1))
        return chances.log_().clamp_min_(LEAST_LOG_CHANCE)

    def bent(self, weights: Tensor, pulls: Tensor) -> tuple[Tensor, Tensor]:
        """The landmarks and their two tangents, when each is drawn to `pulls / weights` with that weight."""
        gram = (self.modes.T * weights @ self.modes).double() + torch.diag(STIFFNESS * self.stiffness + 1e-7)
        coefficients = torch.linalg.solve(gram, (self.modes.T @ pulls).double()).float()
        return self.modes @ coefficients, self.slopes @ coefficients
