"""Simple undirected edges. Each is sorted as one number, so that a large graph needs little memory."""

from typing import NamedTuple

import numpy as np


class SimpleEdges(NamedTuple):
    edges: np.ndarray  # [edges, 2], each once with its lower node first, and sorted
    weights: np.ndarray | None  # of merged edges, the largest
    duplicates: int  # the edges that were listed again in the same direction
    both_ways: int  # the edges that were listed in both directions


def simplified(ends: np.ndarray, weights: np.ndarray | None, size: int) -> SimpleEdges:
    """From `ends`, [edges, 2], without their self-loops."""
    source, target = ends.T
    keys = np.minimum(source, target).astype(np.int64, copy=False)
    keys *= size
    keys += np.maximum(source, target)
    keys *= 2
    keys += source > target
    if not (kept := source != target).all():
        keys, weights = keys[kept], None if weights is None else weights[kept]
    weights = _sort(keys, weights)
    listed, distinct = len(keys), int(_starts(keys).sum())
    keys //= 2
    keys = keys[is_first := _starts(keys)]
    edges = np.empty((len(keys), 2), np.int32 if size < 2**31 else np.int64)
    np.divmod(keys, size, out=(edges[:, 0], edges[:, 1]), casting="unsafe")
    weights = None if weights is None else np.maximum.reduceat(weights, np.flatnonzero(is_first))
    return SimpleEdges(edges, weights, listed - distinct, distinct - len(edges))


def both_ways(edges: np.ndarray, weights: np.ndarray | None, size: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Simple edges as PyG's `edge_index` and `edge_weight`, sorted by source and then by target."""
    edge_index = np.empty((2, 2 * len(edges)), np.int64)
    keys = edge_index[0]
    for half, (source, target) in zip(np.split(keys, 2), (edges.T, edges.T[::-1]), strict=True):
        half[:] = source
        half *= size
        half += target.astype(np.int64, copy=False)
    weights = _sort(keys, None if weights is None else np.tile(weights, 2))
    np.remainder(keys, size, out=edge_index[1])
    keys //= size
    return edge_index, weights


def _sort(keys: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
    """Sort the keys in place, and give the weights in their order."""
    weights = None if weights is None else weights[keys.argsort()]
    keys.sort()
    return weights


def _starts(keys: np.ndarray) -> np.ndarray:
    """Which of the sorted keys differ from the one before."""
    starts = np.ones(len(keys), dtype=bool)
    starts[1:] = keys[1:] != keys[:-1]
    return starts
