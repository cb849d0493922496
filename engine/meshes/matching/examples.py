"""What the shipped matcher learns from: synthetic people, posed and remeshed at random."""

from functools import cache

import numpy as np
import torch
from scipy.spatial import KDTree

from engine.meshes.files.sets import load_set
from engine.meshes.geometry.augmentation import augmented
from engine.meshes.geometry.cleaning import cleaned
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.geometry.operators import vertex_normals
from engine.meshes.geometry.posing import Arm, Leg, Pose, person, posed, random_person, random_pose
from engine.meshes.geometry.remeshing import resampled
from engine.meshes.matching.frames import upright_rotation
from engine.meshes.models.spectral_surface import SpectralSurface

POINTS = 768  # stand for a body
TEMPLATE_VERTICES = 1600
TEMPLATE_POSE = Pose((Arm(75, elbow=15, fist=15),) * 2, (Leg(spread=12),) * 2)  # with the limbs well apart
SHIPPED_POSE_SHARE = 0.12


def template() -> Mesh:
    return _labelling()[0]


def example(seed: int) -> dict[str, np.ndarray]:
    """A body's surface at some points, upright. `labels` has their template vertices, then their mirror images'."""
    random, bodies = np.random.RandomState(seed), load_set("bodies")
    if random.rand() < SHIPPED_POSE_SHARE:
        body = bodies.meshes[random.choice(bodies.split[0])]
    else:
        body = posed(random_person(random), random_pose(random))
    mesh, origins = augmented(body, random)
    whole = SpectralSurface.of(mesh)
    # Systematic sampling along the vertices' order by the second eigenfunction covers the limbs evenly.
    order = whole.basis.functions[:, 1].argsort().numpy()
    mass = whole.mass.numpy()[order].cumsum()
    rows = order[mass.searchsorted((np.arange(POINTS) + random.rand(POINTS)) / (POINTS + 0.01) * mass[-1])]
    labels = _labelling()[1][:, origins[rows]]
    rotation = upright_rotation(mesh.vertices[rows], template().vertices[labels[0]], np.ones(POINTS))
    surface = whole.at(torch.from_numpy(rows)).turned(rotation)
    parts = surface.basis._asdict() | {name: getattr(surface, name) for name in ("points", "normals", "invariants")}
    return {name: part.numpy() for name, part in parts.items()} | {"labels": labels}


@cache
def _labelling() -> tuple[Mesh, np.ndarray]:
    """The template, with evenly spread vertices. Then its nearest to each vertex of a body, and to its mirror image."""
    body = posed(person(0), TEMPLATE_POSE)
    clean = cleaned(coarse := resampled(body, TEMPLATE_VERTICES, np.random.RandomState(0)).mesh)
    tree = KDTree(np.hstack([coarse.vertices[clean.origins], 0.01 * vertex_normals(clean.mesh)]))
    places = np.hstack([body.vertices, 0.01 * vertex_normals(body)])
    return clean.mesh, tree.query([places, places * [-1, 1, 1, -1, 1, 1]])[1]
