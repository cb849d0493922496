"""What tells a graph from any other. Stored runs hold it, so it must never change."""

import hashlib

import numpy as np

from engine.data.targets import target_kind


def graph_checksum(x: np.ndarray, edge_index: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> str:
    """`edge_index` has both directions of each edge, sorted by source and then by target."""
    digest = hashlib.sha256()
    of_y = np.float32 if target_kind(y) == "regression" else np.int64
    for values, kind in ((x, np.float32), (edge_index, np.int64), (y, of_y), (weights, np.float32)):
        if values is not None:
            digest.update(np.ascontiguousarray(values, kind).data)
    return digest.hexdigest()
