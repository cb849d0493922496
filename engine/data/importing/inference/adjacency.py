"""Edges that are not a row each: adjacency lists and matrices. Both become a table of edges."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.data.importing.inference.headers import MOST_TITLES, doubtful_header, named_header
from engine.data.importing.inference.numbers import is_number, read_numbers
from engine.data.importing.limits import within
from engine.data.importing.report import some
from engine.data.importing.table import Source, Table, plain_name
from engine.errors import OrreryError, hint

EDGE_FORMATS = EDGE_LIST, ADJACENCY_LIST, MATRIX = "edge-list", "adjacency-list", "matrix"
WIDEST_EDGE_LIST = 4  # without a header: two ends, a weight and a time
FEW_WEIGHTS = 10  # different whole numbers, such as ratings, which are all ids by chance
SAMPLED_ROWS = 2000
_NEIGHBOURS = "(?:node|id|vertex)?(?:neighbou?r(?:s|ids|list)|adjacency(?:list)?|adjacentnodes)"


class _Matrix(NamedTuple):
    cells: pd.DataFrame  # square, with its columns in the order of its rows
    ids: pd.Series | None
    is_framed: bool  # whether both its rows and its columns have the ids


def edge_format(table: Table, has_header: bool | None) -> str:
    """Cells that can be read in two ways are asked about."""
    if table.is_named:
        return EDGE_LIST
    if table.lists_neighbours or _headed_lists(table) is not None:
        return ADJACENCY_LIST
    if (matrix := _matrix(table, has_header)) is not None and _is_adjacency(table, matrix):
        return MATRIX
    _refuse_if_nearly_square(table)
    return ADJACENCY_LIST if _is_adjacency_list(table, has_header) else EDGE_LIST


def matrix_source(table: Table, has_header: bool | None) -> Source:
    if (matrix := _matrix(table, has_header)) is None:
        rows, columns = table.cells.shape
        raise OrreryError(
            f"{table.name} has {rows:,} rows and {columns:,} columns, and an adjacency matrix is square. If its rows "
            "and its columns have ids, they must be the same."
        )
    values, is_text = _entries(table, matrix.cells)
    for wrong, cause in ((is_text, "is not a number"), ((values < 0) | (values > 1e30), "is negative or infinite")):
        if wrong.any():
            column = int(wrong.any(axis=0).argmax())
            numbered = replace(table, cells=matrix.cells.rename(columns=lambda place: str(place + 1)))
            numbered.refuse(numbered.cells.columns[column], wrong[:, column], f"The matrix's entry {{}} {cause}.")
    size, is_symmetric = len(values), bool((values == values.T).all())
    ids = pd.Series(np.arange(size), dtype="str") if matrix.ids is None else matrix.ids
    rows, columns = np.nonzero(np.triu(values) if is_symmetric else values)
    edges = pd.DataFrame({"source": ids.array.take(rows), "target": ids.array.take(columns)})
    edges["weight"] = values[rows, columns]
    source = _source(table, edges, ids, f"an adjacency matrix of {size:,} nodes")
    if size > WIDEST_EDGE_LIST and np.count_nonzero(values) >= size * (size - 1):
        source.warnings.append(f"{table.name} joins every two nodes. Its entries count as weights, not as distances.")
    return replace(source, undirected=is_symmetric)


def adjacency_list_source(table: Table, has_header: bool | None) -> Source:
    nodes, neighbours = _lists(table, has_header)
    if neighbours.str.startswith("{").any():
        raise OrreryError(
            f"{table.name} is NetworkX's multi-line adjacency list. Save the graph with write_edgelist instead."
        )
    if len(nameless := neighbours.index.difference(nodes.index[nodes.ne("")])):
        raise OrreryError(f"{table.name}, row {nameless[0]:,}: these neighbours have no node before them.")
    if has_header is None and not table.lists_neighbours and nodes.index[:1].equals(table.cells.index[:1]):
        items = pd.concat([nodes, neighbours])
        first, others = items[items.index == nodes.index[0]], items[items.index != nodes.index[0]]
        if len(first) > 1 and not first.isin(others).any() and not is_number(first).any():
            raise doubtful_header(table, "edge", table.cells.iloc[0])
    within(table.name, "edges", len(neighbours))
    edges = pd.DataFrame({"source": nodes.loc[neighbours.index].array, "target": neighbours.array})
    return _source(table, edges, nodes[nodes.ne("")], "an adjacency list: each row is a node and then its neighbours")


def heads_neighbours(header: Sequence[str]) -> bool:
    """Such as: node, neighbours."""
    return any(re.fullmatch(_NEIGHBOURS, plain_name(cell)) for cell in header[:2])


def _source(table: Table, edges: pd.DataFrame, ids: pd.Series, kind: str) -> Source:
    edges.index += 1
    return Source(Table(table.name, edges, "edge"), node_ids=ids, notes=[f"Read {table.name} as {kind}."])


def _doubt(table: Table, kind: str, flag: str) -> OrreryError:
    return OrreryError(
        f"{table.name} may be {kind}, or have a row for each edge, with its weight. Say which"
        + hint(edge_format=(flag, EDGE_LIST))
        + "."
    )


def _matrix(table: Table, has_header: bool | None) -> _Matrix | None:
    """The square in the table, with ids above it, beside it, both or neither."""
    cells = table.cells
    if not cells.shape[1] - 1 <= len(cells) <= cells.shape[1] + 4 or table.is_named:
        return None
    cells = cells.iloc[int((cells.ne("").sum(axis=1) > 1).to_numpy().argmax()) :]  # without titles
    (rows, columns), top, side = cells.shape, cells.iloc[0], cells.iloc[:, 0]
    if rows == columns:
        ids = side.iloc[1:]
        above = top.iloc[:-1] if top.iloc[-1] == "" else top.iloc[1:]  # R's write.table leaves out the corner
        may_be_data = rows <= WIDEST_EDGE_LIST and is_number(top).all()
        is_headed = not may_be_data if has_header is None else has_header
        if is_headed and rows > 2 and ids.is_unique and set(ids) == set(above) - {""}:
            return _Matrix(cells.iloc[1:, 1 + pd.Index(above).get_indexer(ids)], ids, True)
        return None if has_header else _Matrix(cells, None, False)
    if rows == columns + 1 and has_header is not False and top.is_unique and top.ne("").all():
        return _Matrix(cells.iloc[1:], top, False)
    if rows + 1 == columns and not has_header and side.is_unique and side.ne("").all():
        return _Matrix(cells.iloc[:, 1:], side, False)
    return None


def _refuse_if_nearly_square(table: Table) -> None:
    if table.cells.shape[1] <= WIDEST_EDGE_LIST + 1 or len(table.cells) > 2 * table.cells.shape[1]:
        return
    above, beside = (set(ids[~is_number(ids)]) - {""} for ids in (table.cells.iloc[0, 1:], table.cells.iloc[1:, 0]))
    if (
        above != beside
        and len(above & beside) > 0.75 * len(above | beside)
        and is_number(table.cells.iloc[1, 1:]).any()
    ):
        raise OrreryError(
            f"{table.name} looks like an adjacency matrix, but only a row or only a column has "
            f"{some(sorted(above ^ beside))}. Spell the ids alike, and delete totals."
        )


def _entries(table: Table, cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A blank is 0."""
    flat = pd.concat([cells[column] for column in cells], ignore_index=True).to_frame("entries")
    values, is_text = read_numbers(replace(table, cells=flat, unit="cell"), "entries")
    return np.where(np.isnan(values), 0, values).reshape(cells.shape).T, is_text.reshape(cells.shape).T


def _is_adjacency(table: Table, matrix: _Matrix) -> bool:
    size, is_small = len(matrix.cells), table.cells.shape[1] <= WIDEST_EDGE_LIST
    if matrix.is_framed:
        return True
    if size < 3 or (is_small and matrix.ids is not None) or named_header(table, "edge") is not None:
        return False
    values, is_text = _entries(replace(table, decimal="point"), matrix.cells)
    is_binary, is_symmetric = np.isin(values, (0, 1)).all(), (values == values.T).all()
    has_no_loops = not values.diagonal().any()
    if is_text.any() or not is_small:
        return bool(not is_text.any() and (is_binary or is_symmetric or has_no_loops))
    if has_no_loops and is_symmetric:
        return True
    if has_no_loops or is_binary:
        raise _doubt(table, "an adjacency matrix", MATRIX)
    return False


def _lists(table: Table, has_header: bool | None) -> tuple[pd.Series, pd.Series]:
    """Each row's node, and all the neighbours, both indexed by their rows."""
    cells = None if has_header is False else _headed_lists(table)
    if cells is None:
        cells = table.cells.iloc[1:] if _has_list_header(table, has_header) else table.cells
    if cells.shape[1] == 1:
        items = _split(cells.iloc[:, 0].str.replace(r"^([^\s:]+):(?:\s+|$)", "\\1\t", regex=True))
        is_first = ~items.index.duplicated()
        nodes, neighbours = items[is_first], items[~is_first]
    else:
        nodes = cells.iloc[:, 0]
        rest = [cells[column][cells[column].ne("")] for column in cells.columns[1:]]
        neighbours = pd.concat(rest).sort_index(kind="stable")
        if cells.shape[1] == 2:
            neighbours = _split(neighbours, nodes)
    if nodes.str.endswith(":").all():
        nodes = nodes.str.removesuffix(":")
    return nodes, neighbours[neighbours.ne("")]


def _split(lists: pd.Series, ids: pd.Series | None = None) -> pd.Series:
    """A cell that is an id stays whole. Spaces part the others only if no other mark does."""
    lists = lists.str.replace(r"^\[(.*)\]$", r"\1", regex=True).str.replace(r"(^|, )'([^']*)'", r"\1\2", regex=True)
    whole = lists.isin([] if ids is None else ids)
    parted = lists[~whole]
    mark = next((mark for mark in ",;|" if parted.str.contains(mark, regex=False).any()), " ")
    if (
        mark == " "
        and parted.str.contains("\t").any()
        and not is_number(parted.str.replace(r"\s", "", regex=True)).all()
    ):
        mark = "\t"
    try:
        rows = [next(csv.reader([row], delimiter=mark), []) for row in parted.str.replace("[\t\n]", mark, regex=True)]
    except csv.Error as error:
        raise OrreryError(f"A list of neighbours cannot be read: {error}.") from error
    items = pd.Series(rows, parted.index, object).explode().dropna().astype("str").str.strip()
    return pd.concat([lists[whole], items]).sort_index(kind="stable")


def _headed_lists(table: Table) -> pd.DataFrame | None:
    """The nodes and their neighbours, without titles and other columns, if a header near the top names them."""
    for place, row in enumerate(table.cells.iloc[: MOST_TITLES + 1].to_numpy().tolist()):
        named = [number for number, cell in enumerate(row[:2]) if heads_neighbours([cell])]
        if len(named) == 1 and len(row) > 1 and all(row[:2]):
            end = next((number for number in range(2, len(row)) if row[number]), len(row))
            return table.cells.iloc[place + 1 :, [1 - named[0], named[0], *range(2, end)]]
    return None


def _has_list_header(table: Table, told: bool | None) -> bool:
    if told is not None:
        return told
    top, below = table.cells.iloc[0], table.cells.iloc[1:SAMPLED_ROWS]
    if below.eq(top.iloc[0]).any(axis=None) or is_number(top.iloc[:1].str.rstrip(":")).all():
        return False
    return bool(
        heads_neighbours(top.tolist())
        or any(named_header(table, kind) == 0 for kind in ("edge", "node"))
        or (len(top) > 1 and len(below) and is_number(below.iloc[:, 0]).all())
        or (len(below) and below.iloc[:, -1].str.endswith("]").all() and not top.iloc[-1].endswith("]"))
    )


def _is_adjacency_list(table: Table, has_header: bool | None) -> bool:
    """Each node heads one row, and what follows it is ids too."""
    cells = table.cells
    if len(cells) < 3 or not cells.iloc[:SAMPLED_ROWS, 0].is_unique or not cells.iloc[:, 0].is_unique:
        return False
    width = cells.shape[1]
    if width > 2 and _has_list_header(table, has_header) and cells.iloc[0].ne("").all():
        return False
    if width <= 2 and not cells.iloc[1:SAMPLED_ROWS, -1].str.contains(r"[\s,;|]").any():
        return width == 2 and bool(cells.iloc[:, 0].str.endswith(":").all())
    nodes, neighbours = _lists(table, has_header)
    if (later := neighbours[neighbours.index.duplicated()]).empty:  # which an edge list would have as weights
        return False
    is_id = later.isin(nodes) | later.isin(neighbours[~neighbours.index.duplicated()])
    listed = pd.concat([nodes, neighbours]).reset_index()
    if is_id.mean() <= 0.5 or listed.duplicated().mean() > 0.1:
        return False
    has_loners = len(nodes.index[1:].difference(neighbours.index)) > 0
    if width <= 2:
        return bool(later.isin(nodes).mean() > 0.5)
    if width > WIDEST_EDGE_LIST or has_loners or cells.iloc[:, 0].str.endswith(":").all():
        return True
    if neighbours.index.value_counts().nunique() > 1:
        is_doubtful = is_id.mean() > 0.9 and later.nunique() > min(0.75 * len(later), FEW_WEIGHTS)
    else:
        pairs = set(zip(nodes.loc[neighbours.index], neighbours, strict=True))
        is_mutual = len(nodes) > width and all(pair[::-1] in pairs for pair in pairs)
        is_doubtful = is_mutual or later.nunique() > max(len(nodes) / 2, FEW_WEIGHTS)
    if is_doubtful:
        raise _doubt(table, "an adjacency list, where each row is a node and then its neighbours", ADJACENCY_LIST)
    return False
