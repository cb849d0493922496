"""A map, a channel or a coloured mesh, as a file."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from engine.figures.meshes.scene import Body


def map_csv(predicted: np.ndarray, errors: np.ndarray) -> str:
    """Vertices are counted from 0, and a vertex's true match has its own number."""
    table = pd.DataFrame({"vertex": range(len(errors)), "predicted": predicted, "geodesic_error": errors})
    return str(table.dropna().to_csv(index=False))


def channel_csv(values: Mapping[str, np.ndarray]) -> str:
    columns = {f"{title}: layer {n}": row for title, layers in values.items() for n, row in enumerate(layers)}
    return str(pd.DataFrame(columns).to_csv(index_label="vertex"))


def coloured_ply(body: Body, comment: str) -> bytes:
    header = [
        *("ply", "format ascii 1.0", f"comment {comment}", f"element vertex {len(body.vertices)}"),
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")),
        *(f"element face {len(body.faces)}", "property list uchar int vertex_indices", "end_header"),
    ]
    vertices = (
        " ".join(map(str, [*point, *colour])) for point, colour in zip(body.vertices, body.colours, strict=True)
    )
    faces = (f"3 {a} {b} {c}" for a, b, c in body.faces.tolist())
    return "\n".join([*header, *vertices, *faces, ""]).encode()
