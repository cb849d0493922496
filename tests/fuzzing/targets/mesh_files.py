"""Mesh files, in each format and encoding."""

from pathlib import Path

from engine.meshes.files.scans import read_scan as read
from tests.mesh_files import glb, stl
from tests.meshes import obj, off, ply, sphere

__all__ = ["read", "samples"]
CASES = Path(__file__).parents[2] / "importing" / "cases"


def samples(folder):
    ball = sphere(6)
    vertices, polygons = ball.vertices.round(2), [*ball.faces.tolist(), [0, 1, 2, 3]]
    files = {
        "binary.ply": ply(vertices, polygons),
        "regular.ply": ply(vertices, ball.faces, "binary_big_endian"),
        "ascii.ply": ply(vertices, polygons, "ascii"),
        "mesh.obj": obj(vertices, polygons),
        "mesh.off": off(vertices, polygons),
        "binary.stl": stl(vertices, ball.faces),
        "ascii.stl": stl(vertices, ball.faces, binary=False),
        "mesh.glb": glb(vertices, ball.faces, nodes=[{"children": [1], "scale": [1, 2, 3]}, {"mesh": 0}]),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    cases = ("ply-tristrips/pose_1.ply", "ply-cr-header/pose_1.ply", "obj-backslash/pose_1.obj")
    return [*(folder / name for name in files), *(CASES / case for case in cases)]
