"""Find how a mesh is turned."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from engine.meshes.geometry.cleaning import principal_axes
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.matching.matcher import Scorer
from engine.meshes.matching.template import Template

TRUNK_RADIUS = 0.15  # over √area
FINALISTS = (4, 2)  # in each further round of the search
TRIES = 24 + sum(FINALISTS)


class _Try(NamedTuple):
    score: float
    advice: np.ndarray  # the rotation that its matches imply


def upright_rotation(points: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rotation that best takes points to their places on the template. Limbs move, so its middle counts most."""
    weights = weights * np.exp(-np.square(targets).sum(axis=1) / (2 * TRUNK_RADIUS**2)) + 1e-12
    points, targets = (part - np.average(part, axis=0, weights=weights) for part in (points, targets))
    left, _, right = np.linalg.svd((weights[:, None] * targets).T @ points)
    return left * [1, 1, np.linalg.det(left @ right)] @ right


def find_frame(mesh: Mesh, scorer: Scorer, rows: np.ndarray, template: Template) -> np.ndarray:
    """The rotation in which the matcher is surest of `rows`.

    The search starts from the 24 ways to lay the mesh's axes of inertia along x, y and z, so it ends alike however the
    file is turned. Each try's matches say how the mesh really stands, and the best few follow that advice.
    """
    points, places = mesh.vertices[rows], template.points.numpy()

    def tried(rotation: np.ndarray) -> _Try:
        log_chances = template.log_chances(scorer(rotation, rows)).numpy()
        best = log_chances.argmax(axis=1)
        sureness = log_chances[np.arange(len(best)), best]
        return _Try(float(sureness.mean()), upright_rotation(points, places[best], np.exp(sureness)))

    tries = [tried(turn) for turn in Rotation.create_group("O").as_matrix() @ principal_axes(mesh)]
    for count in FINALISTS:
        tries = [tried(rotation) for rotation in _distinct(tries)[:count]]
    return max(tries, key=lambda one: one.score).advice


def _distinct(tries: list[_Try]) -> list[np.ndarray]:
    """Their advice, best first, without what is within 30° of a better one's."""
    kept = list[np.ndarray]()
    for _, advice in sorted(tries, key=lambda one: -one.score):
        if all(np.trace(advice @ other.T) < 1 + 2 * np.cos(np.radians(30)) for other in kept):
            kept.append(advice)
    return kept
