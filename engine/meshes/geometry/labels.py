"""Which vertex of the template each vertex of a set's meshes is."""

from collections.abc import Sequence

import numpy as np

from engine.errors import OrreryError
from engine.meshes.geometry.mesh import Mesh

UNKNOWN = -1
MOST_STRETCH = 1.6  # between bodies in one order it stays under 1.2, and shuffling 1% of the vertices gives 2
_REFERENCES = 5

Pairs = tuple[np.ndarray, np.ndarray]
"""Some vertices of a mesh, and the point that each one is, in any numbering that a set's meshes share."""


def template_labels(meshes: Sequence[Mesh], pairs: Sequence[Pairs], names: Sequence[str]) -> list[np.ndarray]:
    """For each vertex of each mesh, the vertex of the first mesh that is the same point, or UNKNOWN.

    The meshes must be standardised. A negative point is unknown. Where a vertex has several points, or a point several
    vertices, the first counts.
    """
    known = []
    for mesh, (vertices, points) in zip(meshes, pairs, strict=True):
        kept = (points >= 0) & mesh.used[vertices]
        known.append((vertices[kept], points[kept]))
    on_template, first = np.unique(known[0][1], return_index=True)
    labels = []
    for mesh, name, (vertices, points) in zip(meshes, names, known, strict=True):
        if not (shared := np.isin(points, on_template)).any():
            raise OrreryError(f"No vertex of {name} is a point that the template, {names[0]}, has too.")
        vertices, once = np.unique(vertices[shared], return_index=True)
        labels.append(np.full(len(mesh.vertices), UNKNOWN, dtype=np.int32))
        labels[-1][vertices] = known[0][0][first[on_template.searchsorted(points[shared][once])]]
    _require_neighbours_kept(meshes, labels, names)
    return labels


def _require_neighbours_kept(meshes: Sequence[Mesh], labels: Sequence[np.ndarray], names: Sequence[str]) -> None:
    """An edge's ends must be about as near on the template, give or take one of the template's own edges."""
    slack, odd = _lengths(meshes[0], meshes[0].edges).mean(), []
    for mesh, own, name in zip(meshes, labels, names, strict=True):
        ends = mesh.edges
        ends = ends[:, (own[ends] != UNKNOWN).all(axis=0)]
        if _lengths(meshes[0], own[ends]).sum() > MOST_STRETCH * (_lengths(mesh, ends) + slack).sum():
            odd.append(name)
    if odd:
        name = names[0] if len(odd) == len(names) - 1 else odd[0]
        raise OrreryError(
            f"The .txt or .vts file of {name} sends neighbouring vertices far apart. It may belong to another mesh, "
            "or the mesh may have been saved again in another vertex order."
        )


def _lengths(mesh: Mesh, ends: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.subtract(*mesh.vertices[ends]), axis=1)


def require_one_order(meshes: Sequence[Mesh], names: Sequence[str]) -> None:
    """Refuse standardised meshes of one size that list their vertices in different orders.

    Their triangles may differ. But vertices that are neighbours on one must be near each other on the others.
    """
    edges = [mesh.edges for mesh in meshes]

    def stretch(own: int, other: int) -> float:
        ends = edges[own][:, meshes[other].used[edges[own]].all(axis=0)]
        there, here = (_lengths(meshes[each], ends).sum() for each in (other, own))
        return float(there / here) if here else np.inf

    def strays(reference: int) -> list[int]:
        numbers = range(len(meshes))
        return [each for each in numbers if max(stretch(reference, each), stretch(each, reference)) > MOST_STRETCH]

    if not strays(0):
        return
    usual = min(np.linspace(0, len(meshes) - 1, _REFERENCES, dtype=int).tolist(), key=lambda each: len(strays(each)))
    if odd := strays(usual):
        others = f", as do {len(odd) - 1:,} more" if len(odd) > 2 else f", as does {names[odd[1]]}" if odd[1:] else ""
        raise OrreryError(
            f"{names[odd[0]]} lists its vertices in another order than {names[usual]}{others}. All the meshes must "
            "list the same vertices in the same order, or each have a .txt or .vts file that says which point is which."
        )
