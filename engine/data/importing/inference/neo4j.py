"""Neo4j's CSV files. `plain_name` reads their headers; here is what else they mean."""

import re
from dataclasses import replace

import pandas as pd

from engine.data.importing.table import Table

_ID_SPACE = re.compile(r".*:(?:START_|END_)?ID\((.+?)\).*")
_OF_EDGES = ("_start", "_end", "_type")


def neo4j_tables(tables: list[Table]) -> list[Table]:
    """With one table of all relationships, and with ids that differ between id spaces. Other tables are unchanged."""
    tables = [part for table in tables for part in _parted(table)]
    spaces = {space for table in tables for space in _spaces(table).values()}
    tables = [_without_ignored(_qualified(table) if len(spaces) > 1 else table) for table in tables]
    if len(relationships := [table for table in tables if _header(table).str.contains(":START_ID").any()]) < 2:
        return tables
    return [_stacked(relationships), *(table for table in tables if all(table is not each for each in relationships))]


def _header(table: Table) -> pd.Series:
    return pd.Series(dtype="str") if table.is_named or table.cells.empty else table.cells.iloc[0].astype("str")


def _parted(table: Table) -> list[Table]:
    """APOC exports nodes and relationships in one file, whose columns from _start on are the relationships'."""
    header = _header(table).tolist()
    if not {"_id", *_OF_EDGES} <= set(header) or header.index("_id") > (start := header.index("_start")):
        return [table]
    parts = {"nodes": table.cells.iloc[:, :start], "relationships": table.cells.iloc[:, start:]}
    return [
        replace(table, name=f"{table.name}'s {kind}", cells=cells[cells.ne("").any(axis=1)])
        for kind, cells in parts.items()
    ]


def _spaces(table: Table) -> dict[object, str]:
    return {column: found[1] for column, name in _header(table).items() if (found := _ID_SPACE.fullmatch(name))}


def _qualified(table: Table) -> Table:
    cells = table.cells.copy()
    for column, space in _spaces(table).items():
        is_id = cells[column].ne("") & cells[column].ne(cells[column].iloc[0])
        cells[column] = cells[column].mask(is_id, f"{space}:" + cells[column])
    return replace(table, cells=cells)


def _without_ignored(table: Table) -> Table:
    header = _header(table)
    ignored = header.index[header.str.endswith(":IGNORE")]
    return replace(table, cells=table.cells.drop(columns=ignored)) if 0 < len(ignored) < len(header) else table


def _stacked(tables: list[Table]) -> Table:
    frames = []
    for table in tables:
        names = _header(table).str.replace(r".*(:(?:START|END)_ID).*", r"\1", regex=True)
        frames.append(table.cells.iloc[1:].set_axis(names, axis=1).loc[:, ~names.duplicated().to_numpy()])
    cells = pd.concat(frames, ignore_index=True).fillna("")
    cells.index += 1
    return Table(" + ".join(table.name for table in tables), cells, "edge", is_named=True)
