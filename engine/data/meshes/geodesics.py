"""Distances along a surface, by the heat method (Crane, Weischedel and Wardetzky 2013)."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine.data.meshes.mesh import Mesh

NO_PATH = 1.0  # between two pieces of a mesh, in units of √area


def geodesic_errors(mesh: Mesh, predicted: np.ndarray) -> np.ndarray:
    """From vertex i to `predicted[..., i]`, over the root of the mesh's area. It is NaN for an unused vertex."""
    import potpourri3d

    mesh, size = mesh.standardised(), len(mesh.vertices)
    points, places = mesh.vertices.astype(float), mesh.used.cumsum() - 1
    solver = potpourri3d.MeshHeatMethodDistanceSolver(points[mesh.used], places[mesh.faces])
    guesses = predicted.reshape(-1, size)
    errors = np.linalg.norm(points[guesses] - points, axis=2)  # no path is shorter than the chord
    for vertex in np.flatnonzero(errors.any(axis=0) & mesh.used):
        along = solver.compute_distance(places[vertex])[places[guesses[:, vertex]]]
        errors[:, vertex] = np.fmax(errors[:, vertex], along * (guesses[:, vertex] != vertex))
    edges = mesh.edges
    _, piece = connected_components(coo_array((np.ones(edges.shape[1]), tuple(edges)), (size, size)), directed=False)
    errors[piece[guesses] != piece] = NO_PATH
    return np.where(mesh.used, errors, np.nan).reshape(predicted.shape).astype(np.float32)
