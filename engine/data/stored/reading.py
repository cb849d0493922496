"""Load an imported graph."""

from functools import lru_cache
from pathlib import Path

from torch_geometric.data import Data

from engine.data.graphs import make_graph
from engine.data.imported import about, versioned
from engine.data.stored.graph_file import StoredGraph, read_stored


def read_graph(name: str) -> Data:
    about(name)  # which refuses a newer format
    return _read(*versioned(name))


def as_data(stored: StoredGraph) -> Data:
    data = make_graph(stored.x, stored.edges, stored.y, stored.class_names, stored.weights)
    data.node_ids, data.public_splits = stored.ids, stored.splits
    if isinstance(stored.node_names, list) and len(stored.node_names) == len(stored.x):
        data.node_names = list(map(str, stored.node_names))
    return data


@lru_cache(maxsize=2)
def _read(path: Path, *_: int) -> Data:
    return as_data(read_stored(path))
