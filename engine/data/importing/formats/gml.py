"""GML, through NetworkX. Plain edges are kept from it: it is slow with them, and refuses those to unlisted nodes."""

import re
from functools import cache
from typing import Any

import networkx as nx
import pandas as pd
from networkx.readwrite.gml import unescape

from engine.data.importing.formats.networks import edge_table, node_table, reading
from engine.data.importing.limits import within
from engine.data.importing.table import Source, as_text

_VALUE = r'"[^"]*+"|[^\s\[\]"#]++'
_PAIR = re.compile(rf"(?<!\w)(\w++)\s++({_VALUE})")
_ANY_PAIR = re.compile(rf'(?<!\w)(\w++\s++)({_VALUE})|"[^"]*+"|#.*+')
_KNOWN_NUMBER = re.compile(r"[+-]?(?:\d+|(?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?)")
_PLAIN_EDGE = re.compile(  # or else a string or a comment, in which no edge is looked for
    rf'edge(?<!\wedge)\s*+\[((?:\s*+\w++\s++(?:{_VALUE}))*+)\s*+\]\s*+|"[^"]*+"|#.*+'
)


def read_gml(name: str, text: str) -> Source:
    """A node's name is its label, as NetworkX and Gephi write it, if each has a label of its own."""
    within(name, "bytes of GraphML, GEXF, GML, Pajek or JSON", len(text))
    with reading(name):
        rest, edges = _without_plain_edges(text)
        graph = _parsed(rest)
        edges += [values | {"source": source, "target": target} for source, target, values in graph.edges(data=True)]
        ends = pd.Series([edge.pop(end, None) for end in ("source", "target") for edge in edges], dtype=object)
        places, ids = pd.factorize(ends, use_na_sentinel=False)
        nodes, names = node_table(name, graph), as_text(pd.Series(ids))
        labels = as_text(nodes.cells.get("label", pd.Series([""])))
        if labels.is_unique and labels.ne("").all() and all(node in graph for node in ids):
            names = names.map(dict(zip(nodes.cells["id"].tolist(), labels.tolist(), strict=True)))
            nodes.cells = nodes.cells.assign(id=labels).drop(columns="label")
        table = edge_table(name, graph, [names.array.take(side) for side in places.reshape(2, -1)], edges)
        return Source(table, nodes if graph else None, undirected=not graph.is_directed())


def _without_plain_edges(text: str) -> tuple[str, list[dict[str, Any]]]:
    """A plain edge has no list inside it."""
    edges = []

    @cache
    def value(token: str) -> str | int:
        if token.startswith('"'):
            return str(unescape(token[1:-1]))
        return int(token) if re.fullmatch(r"[+-]?\d+", token) else token

    def take(found: re.Match[str]) -> str:
        if (body := found[1]) is None:
            return found[0]
        edges.append({key: value(token) for key, token in _PAIR.findall(body)})
        return ""

    return _PLAIN_EDGE.sub(take, text), edges


def _parsed(text: str) -> nx.MultiGraph:
    text = re.sub(r"\bmultigraph\s+\d", "", text, count=1)
    text = _ANY_PAIR.sub(_legible, text)
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    return nx.parse_gml(map(str.strip, text.splitlines()), label=None)


def _legible(pair: re.Match[str]) -> str:
    """NetworkX would read 5e-05 as 5, and refuse igraph's NaN and Inf, and most strings of several lines."""
    key, value = pair.groups()
    if key is None or _KNOWN_NUMBER.fullmatch(value):
        return pair[0]
    if value.startswith('"'):
        return key + " ".join(map(str.strip, value.splitlines()))
    return key + (re.sub("(?=[eE])", ".0", value) if re.fullmatch(r"[+-]?\d+[eE][+-]?\d+", value) else f'"{value}"')
