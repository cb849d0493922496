"""Cut the sheets of an xlsx workbook into cells."""

import io
import re
from collections.abc import Sequence
from zipfile import ZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from engine.data.importing.formats.text_tables import tidied
from engine.data.importing.limits import within
from engine.data.importing.table import HEADERS, Table, as_text, plain_name
from engine.errors import OrreryError


def read_workbook(name: str, content: bytes, archive: ZipFile) -> list[Table]:
    """Sheets of one column, which hold notes at most, are left out unless they list ids."""
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            _check_extent(name, archive.read(member))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))  # pandas's reader, less its slow pass over each cell
        sheets = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in book.sheet_names}
    except (CalamineError, ValueError) as error:
        raise OrreryError(f"{name} is a damaged workbook: {error}.") from error
    tables = [Table(f"{name}, sheet {title}", _cells(rows)) for title, rows in sheets.items()]
    if not any(table.cells.size for table in tables):
        raise OrreryError(f"{name} is empty: it has no row of data.")
    return [table for table in tables if table.cells.shape[1] > 1 or _lists_ids(table)] or [
        max(tables, key=lambda t: t.cells.size)
    ]


def _cells(rows: Sequence[Sequence[object]]) -> pd.DataFrame:
    columns = (pd.factorize(np.array(column, dtype=object)) for column in zip(*rows, strict=True))
    texts = (as_text(pd.Series(values, dtype=object)).array.take(codes) for codes, values in columns)
    return tidied(pd.DataFrame(dict(enumerate(texts))))


def _check_extent(name: str, sheet: bytes) -> None:
    """The reader fills the whole rectangle up to the farthest cell, however few cells there are."""
    letters = max(set(re.findall(rb' r="([A-Z]{2,3})\d', sheet)), key=lambda x: (len(x), x), default=b"Z")
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    rows = max(map(int, re.findall(rb'row r="(\d{1,9})"', sheet)), default=0)
    within(name, "cells", rows * columns)


def _lists_ids(table: Table) -> bool:
    return bool(table.cells.size) and plain_name(table.cells.iloc[0, 0]) in HEADERS["id"]
