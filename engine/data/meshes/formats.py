"""Read a PLY, OBJ or OFF file with its vertices just as they are listed.

The usual readers split vertices at texture seams or drop unused ones, which would destroy the correspondence.
"""

from collections.abc import Iterable
from itertools import groupby
from pathlib import PurePath

import numpy as np

from engine.data.meshes.mesh import Mesh
from engine.data.meshes.ply import read_ply
from engine.errors import OrreryError

MAX_VERTICES = 50_000  # the last layer has an output for each


def read_mesh(name: str, content: bytes) -> Mesh:
    """Polygons become fans of triangles, and a triangle that names a vertex twice is dropped."""
    try:
        vertices, polygons = READERS[PurePath(name).suffix.lower()](content)
        faces = np.concatenate([np.empty((0, 3), dtype=np.int64), *map(_fans, polygons)])
    except EOFError:
        raise OrreryError(f"{name} is truncated: it ends before all its vertices and faces are listed.") from None
    except (ValueError, KeyError, OverflowError) as error:
        raise OrreryError(f"{name} is damaged or truncated: {str(error)[:100]}.") from error
    if len(vertices) > MAX_VERTICES:
        raise OrreryError(f"{name} has {len(vertices):,} vertices, and the limit is {MAX_VERTICES:,}.")
    if not len(faces):
        raise OrreryError(f"{name} has no faces: it is a point cloud, or it is truncated.")
    if not (finite := np.isfinite(vertices).all(axis=1)).all():
        raise OrreryError(f"{name} has a NaN or infinite coordinate, at vertex {finite.argmin()} (counted from 0).")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise OrreryError(f"{name} has a face that names a vertex beyond its {len(vertices):,}.")
    mesh = Mesh(vertices, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)])
    if not 0 < mesh.areas.sum() < np.inf:
        raise OrreryError(f"{name} has no area: all its faces are degenerate.")
    return mesh


def _read_obj(content: bytes) -> tuple[np.ndarray, list[np.ndarray]]:
    vertices, polygons = [], []
    for kind, *words in _lines(content):
        if kind == "v":
            vertices.append(words)
        elif kind == "f":
            corners = (int(word.partition("/")[0]) for word in words)
            polygons.append([corner - 1 if corner > 0 else len(vertices) + corner for corner in corners])
    if polygons and len(polygons[-1]) < 3:
        raise EOFError
    return _points(vertices), _blocks(polygons)


def _read_off(content: bytes) -> tuple[np.ndarray, list[np.ndarray]]:
    first, *lines = _lines(content) or [[""]]
    _, marked, counts = " ".join(first).partition("OFF")  # the counts may follow on this line, even with no space
    if not marked:
        raise ValueError("it does not start with OFF")
    sizes, *lines = [counts.split(), *lines] if counts else lines
    vertices, faces = map(int, sizes[:2])
    rows = lines[vertices : vertices + faces]
    if len(lines) < vertices + faces or any(len(words) <= int(words[0]) for words in rows):
        raise EOFError
    return _points(lines[:vertices]), _blocks(words[1 : 1 + int(words[0])] for words in rows)


def _lines(content: bytes) -> list[list[str]]:
    lines = content.decode("utf-8-sig", errors="replace").splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())]


def _points(rows: list[list[str]]) -> np.ndarray:
    if any(len(row) < 3 for row in rows):
        raise ValueError("a vertex lacks a coordinate")
    return np.array([row[:3] for row in rows], dtype=float).reshape(-1, 3)


def _blocks(polygons: Iterable[list]) -> list[np.ndarray]:
    return [np.array(list(run), dtype=np.int64) for _, run in groupby(polygons, len)]


def _fans(polygons: np.ndarray) -> np.ndarray:
    corners = np.array([(0, corner, corner + 1) for corner in range(1, polygons.shape[1] - 1)], dtype=np.int64)
    return polygons[:, corners].reshape(-1, 3).astype(np.int64)


READERS = {".ply": read_ply, ".obj": _read_obj, ".off": _read_off}
