"""Coarsen a mesh through its geodesic Voronoi cells: a vertex for each cell, and a face wherever three cells meet."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from engine.meshes.geometry.mesh import Mesh


def edge_lengths(mesh: Mesh) -> csr_array:
    """[vertices, vertices], with each edge once."""
    first, second = mesh.edges.astype(np.int32)
    lengths = np.linalg.norm(mesh.vertices[first] - mesh.vertices[second], axis=1)
    return csr_array((lengths.astype(float), (first, second)), (len(mesh.vertices),) * 2)


def voronoi_cells(lengths: csr_array, seeds: np.ndarray) -> np.ndarray:
    """For each vertex, the place in `seeds` of the nearest one along the edges, or -1 if none can be reached."""
    *_, nearest = dijkstra(lengths, directed=False, indices=seeds, return_predecessors=True, min_only=True)
    places = np.full(lengths.shape[0], -1)
    places[seeds] = np.arange(len(seeds))
    return np.where(nearest >= 0, places[nearest.clip(0)], -1)


def central_vertices(points: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each cell, the vertex nearest to its centroid."""
    inside = np.flatnonzero(cells >= 0)
    points, cells, weights = points[inside], cells[inside], weights[inside] + 1e-9 * weights.mean()
    totals = np.bincount(cells, weights)[cells]
    centroids = np.stack([np.bincount(cells, weights * along)[cells] / totals for along in points.T], axis=1)
    order = np.lexsort([np.square(points - centroids).sum(axis=1), cells])
    return inside[order[np.diff(cells[order], prepend=-1) > 0]]


def proper_faces(faces: np.ndarray) -> np.ndarray:
    """Those with three different corners, each once, whichever way round it is listed."""
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return faces[distinct_rows(np.sort(faces))[0]]


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index and the inverse that np.unique gives along the first axis, several times as fast."""
    order = np.lexsort(rows.T)
    is_first = np.ones(len(rows), dtype=bool)
    is_first[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    inverse = np.empty(len(rows), dtype=np.int64)
    inverse[order] = is_first.cumsum() - 1
    return order[is_first], inverse


def compacted(vertices: np.ndarray, faces: np.ndarray) -> tuple[Mesh, np.ndarray]:
    """The mesh without the vertices that are in no face, and the old numbers of those that stay."""
    used = Mesh(vertices, faces).used
    return Mesh(vertices[used], (used.cumsum() - 1)[faces]), np.flatnonzero(used)


def dual_mesh(mesh: Mesh, lengths: csr_array, seeds: np.ndarray) -> tuple[Mesh, np.ndarray]:
    """The coarse mesh, and which vertices of `mesh` it has. A limb thinner than a cell may come loose or vanish."""
    coarse, kept = compacted(mesh.vertices[seeds], proper_faces(voronoi_cells(lengths, seeds)[mesh.faces]))
    return coarse, seeds[kept]


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Each is the farthest from those before it and from the origin, so any first few are evenly spread."""
    squares = np.square(points).sum(axis=1)
    gaps, chosen = squares + 1e-9, list[int]()
    for _ in range(min(count, len(points))):
        chosen.append(latest := int(gaps.argmax()))
        np.minimum(gaps, squares + squares[latest] - 2 * (points @ points[latest]), out=gaps)
        gaps[latest] = -1
    return np.array(chosen)
