"""Distances along a surface, by the heat method (Crane, Weischedel and Wardetzky 2013)."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine.meshes.geometry.labels import UNKNOWN
from engine.meshes.geometry.mesh import Mesh

NO_PATH = 1.0  # between two pieces of a mesh, in units of √area

Distances = Callable[[int], np.ndarray]
"""From a vertex that is in a face to every vertex, over the root of the mesh's area."""


def distances_on(mesh: Mesh) -> Distances:
    import potpourri3d

    mesh, size, edges = mesh.standardised(), len(mesh.vertices), mesh.edges
    points, places = mesh.vertices.astype(float), mesh.used.cumsum() - 1
    solver = potpourri3d.MeshHeatMethodDistanceSolver(points[mesh.used], places[mesh.faces])
    _, piece = connected_components(coo_array((np.ones(edges.shape[1]), tuple(edges)), (size, size)), directed=False)

    def distances(vertex: int) -> np.ndarray:
        chords = np.linalg.norm(points - points[vertex], axis=1)  # no path is shorter
        along = np.fmax(chords, solver.compute_distance(places[vertex])[places])
        along[vertex] = 0
        return np.where(piece == piece[vertex], along, NO_PATH).astype(np.float32)

    return distances


def match_errors(distances: Distances, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """From each true vertex to the predicted one, in arrays of one shape. It is NaN where the truth is UNKNOWN."""
    errors = np.where(truth == UNKNOWN, np.nan, 0).astype(np.float32).ravel()
    shape, truth, predicted = truth.shape, truth.ravel(), predicted.ravel()
    wrong = np.flatnonzero((truth != predicted) & (truth != UNKNOWN))
    wrong = wrong[truth[wrong].argsort()]
    sources, starts = np.unique(truth[wrong], return_index=True)
    for source, places in zip(sources.tolist(), np.split(wrong, starts)[1:], strict=True):
        errors[places] = distances(source)[predicted[places]]
    return errors.reshape(shape)
