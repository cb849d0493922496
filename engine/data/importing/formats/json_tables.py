"""A JSON object that gives something for each node's id, as SNAP's MUSAE datasets give their features."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from engine.data.importing.limits import within
from engine.data.importing.table import Table
from engine.errors import OrreryError


def read_json_table(name: str, by_id: Mapping[str, Any]) -> Table:
    """An object has a value for each column. A list or a plain value makes one column, which is named as the file."""
    if not by_id:
        raise OrreryError(f"{name} is empty.")
    column = PurePath(name).name.partition(".")[0]
    rows = [value if isinstance(value, dict) else {column: value} for value in by_id.values()]
    within(name, "columns", width := len({key for row in rows for key in row}))
    within(name, "cells", width * len(rows))
    cells = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), dtype=object).rename(columns={"id": "id (value)"})
    cells.insert(0, "id", pd.array([key.strip() for key in by_id], "str"))
    return Table(name, cells, "item", is_named=True)
