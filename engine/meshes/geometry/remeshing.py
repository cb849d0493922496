"""Give a surface new triangles, and remember where each new vertex came from. Frame and units stay."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from scipy.sparse import csr_array, eye_array, vstack
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from engine.meshes.geometry.cells import central_vertices, dual_mesh, edge_lengths, voronoi_cells
from engine.meshes.geometry.cleaning import outward
from engine.meshes.geometry.marching_cubes import marching_cubes
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.geometry.operators import unit, vertex_areas, vertex_normals

FEWEST_VERTICES = 40
CANDIDATES = 4  # at least this many vertices to choose from, for each new one
CROSSINGS = 1.5  # of a unit grid's edges, by a unit of area, on average over its directions


class Remeshed(NamedTuple):
    mesh: Mesh
    origins: np.ndarray  # for each vertex, a corner of the face that it lies on in the mesh that it was made from


def resampled(mesh: Mesh, count: int, random: RandomState, unevenness: float = 0.0) -> Remeshed:
    """About `count` vertices, drawn by area. `unevenness` is the standard deviation of their density's logarithm."""
    count = max(count, FEWEST_VERTICES)
    fine, blend = _subdivided(mesh, CANDIDATES * count)
    density = np.exp(unevenness * smooth_field(fine, 1, random)[:, 0].clip(-1.5, 1.5))
    weights, lengths = vertex_areas(fine) * density, edge_lengths(fine)
    seeds = np.argsort(-weights / random.exponential(size=len(weights)))[:count]
    seeds = central_vertices(fine.vertices, voronoi_cells(lengths, seeds), weights)  # a step of Lloyd's relaxation
    coarse, seeds = dual_mesh(fine, lengths, seeds)
    return Remeshed(coarse, blend[seeds].argmax(axis=1))


def voxelised(mesh: Mesh, count: int, random: RandomState, swelling: float = 0.0) -> Remeshed:
    """About `count` vertices, by marching cubes on a tilted grid. `swelling`, over √area, closes narrow gaps."""
    size, turn = np.sqrt(mesh.areas.sum()), random_rotation(random)
    count = max(count, 4 * FEWEST_VERTICES)
    fine, blend = _subdivided(outward(mesh), 2 * count)
    found = marching_cubes(Mesh(fine.vertices @ turn.T, fine.faces), size * np.sqrt(CROSSINGS / count), size * swelling)
    if not len(found.faces):  # a sheet has no inside
        return resampled(mesh, count, random)
    found = Mesh(found.vertices @ turn, found.faces)
    old, new = (np.hstack([one.vertices / size, 0.005 * vertex_normals(one)]) for one in (fine, found))
    return Remeshed(found, blend[KDTree(old).query(new)[1]].argmax(axis=1))


REMESHINGS: dict[str, Callable[[Mesh, RandomState], Remeshed]] = {
    "finer": lambda mesh, random: resampled(mesh, 3 * len(mesh.vertices) // 2, random),
    "coarser": lambda mesh, random: resampled(mesh, len(mesh.vertices) // 3, random),
    "uneven": lambda mesh, random: resampled(mesh, 3 * len(mesh.vertices) // 4, random, unevenness=1.0),
    "marching-cubes": lambda mesh, random: voxelised(mesh, len(mesh.vertices), random),
}


def littered(remeshed: Remeshed, random: RandomState) -> Remeshed:
    """As a careless export has it: with seams, holes, reversed, repeated and degenerate faces, and loose pieces."""
    (vertices, faces), origins = (remeshed.mesh.vertices, remeshed.mesh.faces), remeshed.origins
    size, some = np.sqrt(remeshed.mesh.areas.sum()), max(len(faces) // 100, 1)
    faces = random.permutation(faces)[some // 2 :]
    faces = np.where(random.rand(len(faces), 1) < 0.1, faces[:, ::-1], faces)
    seams, slivers, repeated = (faces[k * some : (k + 1) * some] for k in range(3))
    hosts = random.choice(faces.ravel(), 12)
    specks = vertices[hosts, None] + size * (0.02 * unit(random.randn(12, 1, 3)) + 0.004 * random.randn(12, 4, 3))
    added = [vertices[seams.ravel()], vertices[slivers[:, :2]].mean(axis=1), specks.reshape(-1, 3)]
    copies, middles, loose = np.split(len(vertices) + np.arange(4 * some + 48), [3 * some, 4 * some])
    parts = [
        faces[some:],
        copies.reshape(-1, 3),
        np.column_stack([slivers[:, :2], middles]),
        repeated,
        repeated[:, [0, 0, 1]],
        loose.reshape(-1, 4)[:, [0, 2, 1, 0, 1, 3, 1, 2, 3, 0, 3, 2]].reshape(-1, 3),
    ]
    origins = np.concatenate([origins, origins[seams.ravel()], origins[slivers[:, 0]], origins[hosts].repeat(4)])
    return Remeshed(Mesh(np.vstack([vertices, *added]), np.vstack(parts)), origins)


def random_rotation(random: RandomState, degrees: float = 180) -> np.ndarray:
    """About a random axis, by at most `degrees`. At 180, all rotations are equally likely."""
    if degrees >= 180:
        return Rotation.from_quat(random.randn(4)).as_matrix()
    return Rotation.from_rotvec(unit(random.randn(3)) * degrees * np.sqrt(random.rand()), degrees=True).as_matrix()


def smooth_field(mesh: Mesh, channels: int, random: RandomState, wavelength: float = 1.0) -> np.ndarray:
    """[vertices, channels]: a sum of random waves in space, with a variance of one. The wavelength is over √area."""
    waves = 2 * np.pi * random.randn(3, 8) / (wavelength * np.sqrt(3 * mesh.areas.sum()))
    return np.sin(mesh.vertices @ waves + 2 * np.pi * random.rand(8)) @ random.randn(8, channels) / 2


def _subdivided(mesh: Mesh, fewest: int) -> tuple[Mesh, csr_array]:
    """Split each face in four until there are enough vertices. The matrix blends the old vertices into the new."""
    blend = eye_array(len(mesh.vertices), format="csr")
    while mesh.used.sum() < fewest:
        size = len(mesh.vertices)
        edges, middles = np.unique(mesh.side_keys, return_inverse=True)
        first, second = np.divmod(edges, size)
        corners = np.hstack([mesh.faces, size + middles.reshape(-1, 3)])
        mesh = Mesh(
            np.vstack([mesh.vertices, (mesh.vertices[first] + mesh.vertices[second]) / 2]),
            corners[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, 3),
        )
        blend = vstack([blend, (blend[first] + blend[second]) / 2], format="csr")
    return mesh, blend
