"""Calculus on a surface: the cotangent Laplacian's eigenbasis, and gradients in each vertex's tangent plane."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import coo_array, csr_array
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from engine.meshes.geometry.mesh import Mesh

SHIFT = 1.0  # makes the Laplacian of a surface of unit area invertible, and lies below its second eigenvalue


class Spectrum(NamedTuple):
    """The lowest solutions of L φ = λ M φ, with φᵀ M φ = 1."""

    values: np.ndarray  # [functions], rising from zero
    functions: np.ndarray  # [vertices, functions]
    mass: np.ndarray  # [vertices]: the diagonal of M, which sums to the area


def spectrum(mesh: Mesh, count: int) -> Spectrum:
    """At most `count` eigenfunctions, of a mesh in which every vertex has a face.

    L is the cotangent Laplacian of the intrinsic Delaunay triangulation (Sharp and Crane 2020), so that degenerate
    faces and non-manifold edges do no harm.
    """
    import robust_laplacian

    laplacian, mass = robust_laplacian.mesh_laplacian(mesh.vertices.astype(float), mesh.faces)
    size, mass = len(mesh.vertices), mass.diagonal()
    root = np.sqrt(mass)
    if size <= 4 * count:
        values, vectors = eigh(laplacian.toarray() / np.outer(root, root), subset_by_index=(0, min(count, size) - 1))
        return Spectrum(values.clip(0), vectors / root[:, None], mass)
    shift = SHIFT / mass.sum()
    laplacian.setdiag(laplacian.diagonal() + shift * mass)
    solve = splu(laplacian.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    inverse = LinearOperator((size, size), lambda u: root * solve(root * u), dtype=float)
    inverted, vectors = eigsh(inverse, count, v0=np.random.RandomState(0).rand(size), tol=1e-6)
    return Spectrum((1 / inverted[::-1] - shift).clip(0), vectors[:, ::-1] / root[:, None], mass)


def vertex_areas(mesh: Mesh) -> np.ndarray:
    """A third of each face's area goes to each of its corners."""
    return np.bincount(mesh.faces.ravel(), mesh.areas.repeat(3), len(mesh.vertices)) / 3


def vertex_normals(mesh: Mesh, smoothing: int = 0) -> np.ndarray:
    """The mean of the faces' normals by area. Each round of smoothing reaches one ring of faces further."""
    corners = corner_matrix(mesh)
    normals = corners @ mesh.crossed.astype(float)
    for _ in range(smoothing):
        normals = corners @ (corners.T @ normals)
    return np.where(normals.any(axis=1, keepdims=True), unit(normals), [0, 0, 1])


def tangent_frames(normals: np.ndarray) -> np.ndarray:
    """[2, vertices, 3]. The second axis is the first, turned by a right angle about the normal."""
    first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    return np.stack([first, np.cross(normals, first)])


def tangent_gradients(mesh: Mesh, frames: np.ndarray, u: np.ndarray) -> np.ndarray:
    """∇u along both axes of `frames`, as [2, vertices, channels]: the mean by area over each vertex's faces."""
    corners, points = corner_matrix(mesh), mesh.vertices[mesh.faces].astype(float)
    opposite = np.roll(points, 1, axis=1) - np.roll(points, -1, axis=1)
    slopes = np.cross(unit(mesh.crossed)[:, None], opposite) / 2  # of each corner's hat function, times the area
    areas = np.maximum(corners @ mesh.areas, 1e-9 * mesh.areas.mean())
    rows, columns = mesh.faces.repeat(3, axis=1).ravel(), np.tile(mesh.faces, 3).ravel()
    weights = np.einsum("afvx,fcx->afvc", frames[:, mesh.faces], slopes).reshape(2, -1) / areas[rows]
    return np.stack([coo_array((along, (rows, columns)), (len(u), len(u))).tocsr() @ u for along in weights])


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each at length one, or zero if it was."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(np.finfo(vectors.dtype).tiny)


def corner_matrix(mesh: Mesh) -> csr_array:
    """[vertices, faces], with a one where a vertex is a corner of a face."""
    faces = np.arange(len(mesh.faces)).repeat(3)
    return csr_array((np.ones(len(faces)), (mesh.faces.ravel(), faces)), (len(mesh.vertices), len(mesh.faces)))
