"""NetworkX's graphs as tables, whether they come from Python or from a file."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from engine.data.importing.limits import within
from engine.data.importing.table import Source, Table, as_text
from engine.errors import OrreryError


def network_source(name: str, graph: nx.Graph) -> Source:
    nodes, place = node_table(name, graph), {node: number for number, node in enumerate(graph)}
    listed, ids = list(graph.edges(data=True)), nodes.cells["id"].array
    ends = [ids.take(np.array([place[edge[side]] for edge in listed], dtype=int)) for side in (0, 1)]
    return Source(
        edge_table(name, graph, ends, [_plain(edge[2]) for edge in listed]), nodes, undirected=not graph.is_directed()
    )


def node_table(name: str, graph: nx.Graph) -> Table:
    within(name, "nodes", len(graph))
    defaults, rows = graph.graph.get("node_default", {}), pd.RangeIndex(1, len(graph) + 1)
    within(name, "columns", width := len({key for _, values in graph.nodes(data=True) for key in values} | {*defaults}))
    within(name, "cells", width * len(graph))
    cells = pd.DataFrame(
        [_plain(values | defaults | values) for _, values in graph.nodes(data=True)], rows, dtype=object
    )
    cells = cells.rename(columns=lambda column: "id (attribute)" if column == "id" else str(column))
    cells.insert(0, "id", as_text(pd.Series(list(map(_plain_value, graph)), rows, dtype=object)))
    return Table(name, cells, "node")


def edge_table(name: str, graph: nx.Graph, ends: list[Any], attributes: list[dict[str, Any]]) -> Table:
    if not attributes:
        raise OrreryError(f"{name} has no edges.")
    defaults = graph.graph.get("edge_default", {})
    cells = pd.DataFrame({"source": ends[0], "target": ends[1]}, pd.RangeIndex(1, len(attributes) + 1))
    keys = dict.fromkeys([*defaults, *(key for values in attributes for key in values)])
    within(name, "edges", len(attributes))
    within(name, "cells", len(keys) * len(attributes))
    for key in keys:
        if key not in ("source", "target", "id"):
            cells[str(key)] = pd.Series([each.get(key, defaults.get(key)) for each in attributes], cells.index, object)
    return Table(name, cells, "edge")


@contextmanager
def reading(name: str) -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()  # its passes over millions of new objects would double the time
    try:
        yield
    except (nx.NetworkXError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, LookupError) as error:
        raise OrreryError(f"{name} is truncated, or is not a valid graph: {str(error)[:200]}.") from error
    finally:
        if was_enabled:
            gc.enable()


def _plain(attributes: dict[Any, Any]) -> dict[Any, Any]:
    if not any(hasattr(value, "shape") for value in attributes.values()):
        return attributes
    return {key: _plain_value(value) for key, value in attributes.items()}


def _plain_value(value: Any) -> Any:
    """A tensor or an array of one number is that number. Other tensors become arrays, wherever they were."""
    if isinstance(value, np.generic) or not hasattr(value, "tolist"):
        return value
    array = value if isinstance(value, np.ndarray) else np.array(value.tolist())
    return array.item() if array.size == 1 else array
