"""Pajek's networks, with their partitions and vectors. The reader is ours, as NetworkX's loses nodes and edges."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.data.importing.formats.arrays import Part
from engine.data.importing.limits import within
from engine.data.importing.table import Source, Table
from engine.errors import OrreryError, quoted

START = re.compile(r"(?:\s++|%.*+|/\*.*+)*+\*(?:vertices|network|partition|vector)\b", re.IGNORECASE)
_WORD = re.compile(r'"((?:[^"]|"(?=\S))*+)"|(\S+)')
_NUMBER = re.compile(r"[+-]?[\d.,]+(?:[eE][+-]?\d+)?")
_SHAPES = {"ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman"}
_DRAWING = {"s_size", "x_fact", "y_fact", "phi", "r", "q", "ic", "bc", "bw", "lc", "la", "lr", "lphi", "fos", "font"}
_COLUMNS = {"partition": "class", "vector": "vector"}

Edge = tuple[int, int, int, str]  # its line, its ends and its weight


class Section(NamedTuple):
    kind: str
    words: list[str]  # the rest of its first line
    line: int
    rows: list[tuple[int, str]]  # with their lines' numbers


def read_pajek(name: str, text: str) -> Source | Part:
    """A node's id is its label if each has one of its own, and otherwise its number."""
    within(name, "bytes of GraphML, GEXF, GML, Pajek or JSON", len(text))
    sections, nodes, edges, is_undirected = _sections(text), None, list[Edge](), True
    if (part := _lone_column(name, sections)) is not None:
        return part
    for before, section in zip([Section("", [], 0, []), *sections], sections, strict=False):
        if section.kind == "vertices" and before.kind in _COLUMNS and nodes is not None:
            title = _COLUMNS[before.kind]
            nodes[f"{title} {before.line}" if title in nodes else title] = _values(name, section, len(nodes))
        elif section.kind == "vertices" and before.kind not in _COLUMNS:
            if nodes is not None:
                raise OrreryError(f"{name}, line {section.line:,}: a second network starts. Import one at a time.")
            nodes, first_mode = _vertices(name, section), _count(name, section, 1) if section.words[1:] else 0
        elif section.kind in ("arcs", "edges", "arcslist", "edgeslist", "matrix") and nodes is not None:
            edges += (found := list(_edges(name, section, len(nodes), first_mode)))
            is_undirected &= not found or section.kind.startswith("edges")
        elif section.rows:
            raise OrreryError(
                f"{name}, line {section.line:,}: Pajek's section {quoted(section.kind)} is not read here."
            )
    if nodes is None or not edges:
        raise OrreryError(f"{name} is a Pajek file without edges. Is it truncated?")
    within(name, "edges", len(edges))
    if nodes["name"].is_unique and nodes["name"].ne("").all():
        nodes["id"] = nodes.pop("name")
    elif nodes["name"].eq("").all():
        del nodes["name"]
    lines, sources, targets, weights = zip(*edges, strict=True)
    ends = {"source": np.array(sources) - 1, "target": np.array(targets) - 1}
    cells = pd.DataFrame({end: nodes["id"].array.take(places) for end, places in ends.items()}, np.array(lines))
    if any(weights):
        cells["weight"] = pd.array([weight or "1" for weight in weights], "str")
    notes = [f"Read {name} as a Pajek file."]
    return Source(Table(name, cells, "line"), Table(name, nodes, "vertex"), notes=notes, undirected=is_undirected)


def _sections(text: str) -> list[Section]:
    sections = list[Section]()
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if line.startswith("*"):
            kind, *words = line[1:].split() or [""]
            sections.append(Section(kind.lower(), words, number, []))
        elif line and sections and not line.startswith("%"):
            sections[-1].rows.append((number, line))
    return sections


def _lone_column(name: str, sections: list[Section]) -> Part | None:
    """A .clu file has each vertex's class, and a .vec file one feature."""
    if not (suffix := re.search(r"\.(clu|vec)(\.gz)?$", name.lower())):
        return None
    values = _values(name, sections[-1], _count(name, sections[-1]))
    return Part(name, {"labels" if suffix[1] == "clu" else "features": np.array(values)})


def _count(name: str, section: Section, place: int = 0) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", word := "".join(section.words[place : place + 1])):
        raise OrreryError(f"{name}, line {section.line:,}: Pajek's *Vertices needs their number, not {quoted(word)}.")
    within(name, "nodes", int(word))
    return int(word)


def _values(name: str, section: Section, count: int) -> list[str]:
    values = [word for _, row in section.rows for word in row.split()]
    if len(values) != count:
        raise OrreryError(f"{name}, line {section.line:,}: {len(values):,} values follow, for {count:,} vertices.")
    return values


def _vertex(name: str, line: int, word: str, count: int) -> int:
    if not (word.isdecimal() and len(word) < 19 and 1 <= int(word) <= count):
        raise OrreryError(f"{name}, line {line:,}: {quoted(word)} is no vertex. Pajek numbers them 1 to {count:,}.")
    return int(word)


def _vertices(name: str, section: Section) -> pd.DataFrame:
    """Vertices need not be listed. After a label come a place, a shape, and pairs of a key and a value."""
    count, listed, keys = _count(name, section), dict[int, dict[str, str]](), set[str]()
    for line, row in section.rows:
        number, *words = (in_quotes or bare for in_quotes, bare in _WORD.findall(row))
        if (vertex := _vertex(name, line, number, count)) in listed:
            raise OrreryError(f"{name}, line {line:,}: the vertex {vertex} is listed twice.")
        label, rest = "".join(words[:1]).strip(), words[1:]
        while rest and (_NUMBER.fullmatch(rest[0]) or rest[0].lower() in _SHAPES):
            del rest[0]
        pairs = zip(rest[::2], rest[1::2], strict=False)
        listed[vertex] = {key: value for key, value in pairs if key.lower() not in _DRAWING} | {"name": label}
        keys.update(listed[vertex])
        within(name, "cells", len(keys) * count)
    nodes = pd.DataFrame(list(listed.values()) or {"name": []}, list(listed), dtype="str")
    nodes = nodes.reindex(pd.RangeIndex(1, count + 1)).fillna("").drop(columns="id", errors="ignore")
    nodes.insert(0, "id", nodes.index.astype("str"))
    return nodes


def _edges(name: str, section: Section, count: int, first_mode: int) -> Iterator[Edge]:
    """A two-mode network's matrix has a row for each of the first `first_mode` vertices, and a column for the rest."""
    if section.kind == "matrix":
        width = count - first_mode
        cells = [(line, word) for line, row in section.rows for word in row.split()]
        if len(cells) != (first_mode or count) * width or width < 1:
            raise OrreryError(f"{name}, line {section.line:,}: this matrix does not fit {count:,} vertices.")
        for place, (line, word) in enumerate(cells):
            if word.strip("0.,"):
                yield line, place // width + 1, place % width + first_mode + 1, word
        return
    for line, row in section.rows:
        first, *rest = re.sub(r"^\d+:\s*", "", row).split() or [""]  # "2:" names a relation
        source = _vertex(name, line, first, count)
        if section.kind.endswith("list"):
            yield from ((line, source, _vertex(name, line, word, count), "") for word in rest)
        elif not rest:
            raise OrreryError(f"{name}, line {line:,}: This edge lacks an end. Is the file truncated?")
        else:
            weight = rest[1] if rest[1:] and rest[1][0] in "+-.,0123456789" else ""
            yield line, source, _vertex(name, line, rest[0], count), weight
