"""JSON: a graph as NetworkX, D3 and Cytoscape write it, or else something for each node's id."""

import json
from typing import Any

import networkx as nx
import pandas as pd

from engine.data.importing.formats.json_tables import read_json_table
from engine.data.importing.formats.networks import edge_table, node_table, reading
from engine.data.importing.limits import within
from engine.data.importing.table import Read, Source, as_text
from engine.errors import OrreryError, quoted


def read_json(name: str, text: str) -> Read:
    within(name, "bytes of GraphML, GEXF, GML, Pajek or JSON", len(text))
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise OrreryError(f"{name} is truncated, or is not valid JSON: {cause}.") from error
    if not isinstance(found, dict):
        raise OrreryError(f"{name} is a JSON list. Orrery reads an object with nodes and links, or with a key a node.")
    graph = found["elements"] if isinstance(found.get("elements"), dict) else found
    links = graph.get("links", graph.get("edges"))
    if "nodes" not in graph and links is None:
        return [read_json_table(name, found)]
    with reading(name):
        return _node_link(name, graph.get("nodes", []), links or [], found.get("directed") is False)


def _node_link(name: str, nodes: list[Any], links: list[Any], is_undirected: bool) -> Source:
    """NetworkX's own reader merges nodes that share an id, and makes up ids for nodes without one."""
    if not all(isinstance(each, dict) for each in (*nodes, *links)):
        raise OrreryError(
            f'{name}: each node must be an object with "id", and each link one with "source" and "target".'
        )
    nodes, links = (list(map(_flat, items)) for items in (nodes, links))
    ends = [as_text(pd.Series([link.get(end) for link in links], dtype=object)) for end in ("source", "target")]
    keys = [key for key in ("id", "key", "name") if all(key in node for node in nodes)]
    if keys[:1] == ["name"] and all(isinstance(link.get("source"), int) for link in links):
        keys = []  # D3's links may give places
    if not keys and any("id" in node for node in nodes):
        raise OrreryError(f"{name}, node {[('id' in node) for node in nodes].index(False) + 1:,}: This node has no id.")
    ids = as_text(pd.Series([node.pop(keys[0]) for node in nodes] if keys else range(len(nodes)), dtype=object))
    if not ids.is_unique:
        raise OrreryError(f"{name} has several nodes with the id {quoted(ids[ids.duplicated()].iloc[0])}.")
    graph = nx.Graph()
    graph.add_nodes_from(zip(ids, nodes, strict=True))
    edges = edge_table(name, graph, [end.array for end in ends], links)
    return Source(edges, node_table(name, graph) if nodes else None, undirected=is_undirected)


def _flat(item: dict[str, Any]) -> dict[str, Any]:
    """Cytoscape keeps all under "data", beside a drawing's keys. Graphology keeps some under "attributes"."""
    if isinstance(item.get("data"), dict) and {"id", "source"}.isdisjoint(item):
        return dict(item["data"])
    nested = [key for key in ("data", "attributes") if isinstance(item.get(key), dict)]
    own = {key: value for key, value in item.items() if key not in nested}
    return {key: value for part in nested for key, value in item[part].items()} | own
