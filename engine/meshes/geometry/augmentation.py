"""Training meshes that share nothing with their source but its shape, and that only roughly."""

import numpy as np
from numpy.random import RandomState

from engine.meshes.geometry.cleaning import cleaned
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.geometry.operators import corner_matrix, vertex_normals
from engine.meshes.geometry.remeshing import Remeshed, resampled, smooth_field, voxelised

MOST_VERTICES = 5000  # more would only slow the operators down
DENTS = ((0.005, 0.5), (0.003, 0.15))  # the greatest depth and the wavelength, over √area


def augmented(mesh: Mesh, random: RandomState) -> Remeshed:
    """Bent, stretched, dented and remeshed, and then cleaned. It stands as `mesh` does."""
    changed = _deformed(mesh, random)
    count = int(min(len(mesh.vertices), MOST_VERTICES) * random.uniform(0.4, 1))
    if (lot := random.rand()) < 0.4:
        changed, origins = voxelised(changed, count, random, swelling=max(random.uniform(-0.006, 0.006), 0))
    elif lot < 0.92:
        changed, origins = resampled(changed, count, random, unevenness=max(random.uniform(-1, 1), 0))
    else:
        origins = np.arange(len(mesh.vertices))
    clean = cleaned(_scanned(changed, random))
    return Remeshed(clean.mesh, origins[clean.origins])


def _deformed(mesh: Mesh, random: RandomState) -> Mesh:
    size = np.sqrt(mesh.areas.sum())
    bend = 0.02 * random.rand() * smooth_field(mesh, 3, random, wavelength=1.2)
    dents = sum(depth * random.rand() * smooth_field(mesh, 1, random, width) for depth, width in DENTS)
    stretch = np.eye(3) + 0.035 * random.randn(3, 3)
    return Mesh((mesh.vertices + size * (bend + dents * vertex_normals(mesh, smoothing=2))) @ stretch, mesh.faces)


def _scanned(mesh: Mesh, random: RandomState) -> Mesh:
    """Sometimes smoothed, sometimes with noise, and sometimes with holes."""
    size, vertices, faces = np.sqrt(mesh.areas.sum()), mesh.vertices, mesh.faces
    if random.rand() < 0.3:
        vertices = _smoothed(mesh, rounds=random.randint(1, 6))
    if random.rand() < 0.2:
        vertices = vertices + 0.002 * size * random.rand() * random.randn(*vertices.shape)
    if random.rand() < 0.2:
        for centre in vertices[random.choice(faces.ravel(), 6)]:
            faces = faces[(np.linalg.norm(vertices - centre, axis=1) > 0.04 * size * random.rand())[faces].any(axis=1)]
    return Mesh(vertices, faces)


def _smoothed(mesh: Mesh, rounds: int) -> np.ndarray:
    """Taubin's smoothing, which wipes out details and shrinks little."""
    corners, vertices = corner_matrix(mesh), mesh.vertices
    counts = 3 * corners.sum(axis=1)[:, None].clip(1)
    for step in (0.9, -0.7) * rounds:
        vertices = vertices + step * (corners @ (corners.T @ vertices) / counts - vertices)
    return vertices
