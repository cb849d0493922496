"""The vertices and triangles of an STL or a GLB file, as trimesh reads them."""

import io
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from engine.meshes.files.polygons import TRIANGLES_PER_VERTEX, TooLargeError, require_within

_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}

logging.getLogger("trimesh").addHandler(logging.NullHandler())  # or it prints a traceback for an STL's bad normals


def read_stl(content: bytes, most_vertices: int) -> tuple[np.ndarray, np.ndarray]:
    """STL lists only the triangles' corners. Equal ones are one vertex, numbered in the order of first mention."""
    from trimesh.exchange.stl import load_stl

    if facets := content.count(b"endfacet"):  # so it is text
        require_within(most_vertices, triangles=facets)
        content = content.replace(b"\r", b"\n")
    with _as_damage():
        found = load_stl(io.BytesIO(content))
        solids = [solid["vertices"] for solid in found.get("geometry", {"": found}).values()]
    if not solids:
        raise EOFError
    corners = np.concatenate(solids) + 0.0  # −0 becomes 0
    require_within(most_vertices, triangles=len(corners) // 3)
    _, first, numbers = np.unique(corners.view(f"V{3 * corners.itemsize}"), return_index=True, return_inverse=True)
    return corners[np.sort(first)], first.argsort().argsort()[numbers].reshape(-1, 3)


def read_glb(content: bytes, most_vertices: int) -> tuple[np.ndarray, np.ndarray]:
    """The scene's meshes in the file's order, each where its node puts it. No file that it refers to is opened."""
    from trimesh.exchange.gltf import load_glb

    with _as_damage():
        _check_glb(content, most_vertices)
        found = load_glb(io.BytesIO(content), skip_materials=True)
        placed = _placements(found["graph"])
        vertices, faces, size, face_count = [np.empty((0, 3))], [np.empty((0, 3), dtype=np.int64)], 0, 0
        offsets: dict[tuple[int, bytes], int] = {}
        for name, part in found["geometry"].items():
            for matrix in placed.get(name, [] if placed else [np.eye(4)]) if "faces" in part else []:
                is_new = (key := (id(part["vertices"]), matrix.tobytes())) not in offsets  # materials may share them
                offsets.setdefault(key, size)
                size, face_count = size + is_new * len(part["vertices"]), face_count + len(part["faces"])
                require_within(most_vertices, size, face_count)
                if part["faces"].max(initial=0) >= len(part["vertices"]):
                    raise ValueError("a face names a vertex that its part lacks")
                if is_new:
                    vertices.append(part["vertices"] @ matrix[:3, :3].T + matrix[:3, 3])
                faces.append(part["faces"].astype(np.int64) + offsets[key])
        return np.concatenate(vertices), np.concatenate(faces)


def _check_glb(content: bytes, most_vertices: int) -> None:
    """trimesh would give zeros for what it cannot unpack, and allocate whatever the file declares."""
    if not content.startswith(b"glTF"):
        raise ValueError("it does not start with glTF")
    if int.from_bytes(content[8:12], "little") > len(content) or len(content) < 20:
        raise EOFError
    header = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    if _COMPRESSIONS.intersection(header.get("extensionsRequired", [])):
        raise NotImplementedError("is compressed with Draco or meshopt. Export it without compression")
    accessors = header.get("accessors", [])
    for primitive in (primitive for mesh in header.get("meshes", []) for primitive in mesh["primitives"]):
        require_within(most_vertices, (positions := accessors[primitive["attributes"]["POSITION"]])["count"])
        if "sparse" in positions or primitive.get("mode") == 6:
            raise NotImplementedError("has sparse positions or fans of triangles. Export it as PLY or OBJ")
    if sum(abs(accessor["count"]) for accessor in accessors) > 4 * TRIANGLES_PER_VERTEX * most_vertices:
        raise TooLargeError(f"holds more data than a mesh of {most_vertices:,} vertices needs")


def _placements(graph: list[dict]) -> dict[str, list[np.ndarray]]:
    """By geometry, the matrix of each node that shows it. trimesh lists a node after its parent."""
    frames, placed = dict[str, np.ndarray](), dict[str, list[np.ndarray]]()
    for edge in graph:
        frames[edge["frame_to"]] = frames.get(edge["frame_from"], np.eye(4)) @ edge["matrix"]
        if "geometry" in edge:
            placed.setdefault(edge["geometry"], []).append(frames[edge["frame_to"]])
    return placed


@contextmanager
def _as_damage() -> Iterator[None]:
    """On a bad file, trimesh raises whatever it stumbles on."""
    try:
        yield
    except (EOFError, NotImplementedError, TooLargeError, ValueError):
        raise
    except Exception as error:
        raise ValueError("its parts do not fit together") from error
