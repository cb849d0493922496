"""Where an imported graph came from: its tables, and the user's choice of columns. No numerical library is loaded.

The tables lie beside the graphs and not in them, so that an archive never carries a column that was left out.
"""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from engine.data.imported import graph_path, imported_names
from engine.home import home_path

ORIGIN = "origin.json"
_UNREADABLE = (OSError, BadZipFile, ValueError, TypeError, RecursionError)


class Origin(NamedTuple):
    tables: str  # the SHA-256 of their file
    chosen: dict[str, Any]


def tables_path(checksum: str) -> Path:
    return home_path() / "graphs" / "tables" / f"{checksum}.zip"


def origin_of(name: str) -> Origin | None:
    """None unless its tables are in this store."""
    try:
        origin = _stated_origin(name)
    except _UNREADABLE:
        return None
    return origin if origin and tables_path(origin.tables).exists() else None


def prune_tables() -> None:
    """Delete those that no graph came from. Hold the lock on the graphs' names."""
    try:
        needed = {origin.tables for origin in map(_stated_origin, imported_names()) if origin}
    except _UNREADABLE:
        return  # a damaged graph may need any of them
    for path in home_path().glob("graphs/tables/*.zip"):
        if path.stem not in needed:
            path.unlink(missing_ok=True)


def _stated_origin(name: str) -> Origin | None:
    with ZipFile(graph_path(name)) as archive:
        if ORIGIN not in archive.namelist():
            return None
        origin = Origin(**json.loads(archive.read(ORIGIN)))
    return origin if re.fullmatch("[0-9a-f]{64}", origin.tables) and isinstance(origin.chosen, dict) else None
