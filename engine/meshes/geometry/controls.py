"""Changes to a mesh that keep its shape, and so reveal what else a model leans on."""

import numpy as np

from engine.meshes.geometry.mesh import Mesh

FLIPPED_SHARE = 0.1


def renumbered(mesh: Mesh, random: np.random.RandomState) -> tuple[Mesh, np.ndarray]:
    """With its vertices and faces shuffled, and the new number of each vertex."""
    numbers = random.permutation(len(mesh.vertices))
    return Mesh(mesh.vertices[numbers.argsort()], random.permutation(numbers[mesh.faces])), numbers


def flipped(mesh: Mesh, random: np.random.RandomState) -> Mesh:
    """A share of the edges, each swapped for the other diagonal of its two triangles. No triangle changes twice."""
    faces, changed = mesh.faces.tolist(), set[int]()
    side_of = {(first, second): side for side, (first, second) in enumerate(mesh.sides.tolist())}
    edges = random.permutation(mesh.edges.T).tolist()
    for a, b in edges:
        if len(changed) >= 2 * FLIPPED_SHARE * len(edges):
            break
        if (a, b) not in side_of or (b, a) not in side_of:
            continue
        (left, left_corner), (right, right_corner) = divmod(side_of[a, b], 3), divmod(side_of[b, a], 3)
        c, d = faces[left][left_corner - 1], faces[right][right_corner - 1]
        if c != d and not changed & {left, right} and (c, d) not in side_of and (d, c) not in side_of:
            faces[left], faces[right] = [a, d, c], [b, c, d]
            side_of[d, c], side_of[c, d] = 3 * left + 1, 3 * right + 1
            changed |= {left, right}
    return Mesh(mesh.vertices, np.array(faces))
