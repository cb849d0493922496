"""Read one mesh to match, which may be far larger than those of a set."""

import os
from pathlib import Path
from typing import IO

from engine.errors import OrreryError
from engine.meshes.files.formats import read_mesh
from engine.meshes.files.sources import reading
from engine.meshes.geometry.mesh import Mesh

MAX_SCAN_VERTICES, MAX_SCAN_MEGABYTES = 1_000_000, 200


def read_scan(source: str | os.PathLike[str] | IO[bytes]) -> Mesh:
    """From a path, or from an open file that has a `name`."""
    if isinstance(source, str | os.PathLike):
        with reading(os.fspath(source)), Path(source).open("rb") as file:
            return read_scan(file)
    name = Path(source.name).name
    if (megabytes := source.seek(0, os.SEEK_END) / 1e6) > MAX_SCAN_MEGABYTES:
        raise OrreryError(f"{name} has {megabytes:,.0f} MB, and the limit is {MAX_SCAN_MEGABYTES} MB.")
    source.seek(0)
    return read_mesh(name, source.read(MAX_SCAN_MEGABYTES * 10**6), MAX_SCAN_VERTICES)
