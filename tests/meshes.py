"""Small meshes in one vertex order, and the ways in which people save them."""

import struct
import zipfile

import numpy as np
from scipy.spatial import ConvexHull

from engine.meshes.geometry.mesh import Mesh


def sphere(size):
    """Fibonacci's points, with every face turned outwards."""
    z, angle = 1 - (2 * np.arange(size) + 1) / size, np.pi * (3 - 5**0.5) * np.arange(size)
    points = np.column_stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z])
    faces = ConvexHull(points).simplices
    inward = np.linalg.det(points[faces]) < 0
    return Mesh(points, np.where(inward[:, None], faces[:, ::-1], faces))


def blobs(count=10, size=60):
    """Stretched spheres, tallest along z."""
    ball, random = sphere(size), np.random.RandomState(0)
    return [Mesh(ball.vertices * ([1, 0.7, 2] + 0.1 * random.rand(3)), ball.faces) for _ in range(count)]


def _listed(rows, prefix=""):
    return [prefix + " ".join(map(str, row)) for row in rows]


def ply(vertices, polygons, encoding="binary_little_endian"):
    header = [
        *("ply", f"format {encoding} 1.0", "comment made by a test", f"element vertex {len(vertices)}"),
        *("property double x", "property double y", "property double z", "property uchar red"),
        *(f"element face {len(polygons)}", "property list uchar int vertex_indices"),
        *("property list uchar float texcoord", "end_header", ""),
    ]
    rows = [("dddB", *point, 7) for point in vertices.tolist()]
    rows += [(f"B{len(face)}iBff", len(face), *face, 2, number, 0.5) for number, face in enumerate(polygons)]
    if encoding == "ascii":
        return "\r\n".join([*header[:-1], *_listed(row[1:] for row in rows), ""]).encode()
    order = "<" if "little" in encoding else ">"
    return "\n".join(header).encode() + b"".join(struct.pack(order + kinds, *row) for kinds, *row in rows)


def obj(vertices, polygons):
    """With texture seams everywhere, two materials, and the second half of the faces counted from the end."""
    lines = ["\ufeff# Größe", "mtllib none.mtl", *_listed(vertices, "v  "), *["vt 0 0"] * len(polygons), "vn 0 0 1"]
    for number, face in enumerate(polygons):
        is_late = number >= len(polygons) / 2
        corners = [f"{corner - len(vertices) if is_late else corner + 1}/{number + 1}/1" for corner in face]
        lines += [f"usemtl {is_late}", " ".join(["f", *corners]), ""]
    return "\r\n".join(lines).encode()


def off(vertices, polygons, gap="\n# a comment\n"):
    faces = ([len(face), *face, 255, 0, 0] for face in polygons)
    return "\n".join([f"OFF{gap}{len(vertices)} {len(polygons)} 0", *_listed(vertices), *_listed(faces), ""]).encode()


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def faust_layout(meshes):
    """Made-up meshes under FAUST's names, beside scans that could not be read."""
    files = {f"MPI-FAUST/{part}/scans/tr_scan_000.ply": b"not a mesh" for part in ("training", "test")}
    for number, mesh in reversed(list(enumerate(meshes))):
        name = f"MPI-FAUST/training/registrations/tr_reg_{number:03}"
        files |= {f"{name}.ply": ply(mesh.vertices, mesh.faces), f"{name}.png": b"", f"__MACOSX/{name}.ply": b"\0"}
    return files
