"""A Parquet file as a table, through pyarrow. Its footer is held to the limits before its columns are unpacked."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engine.data.importing.limits import within
from engine.data.importing.table import Table
from engine.errors import OrreryError, quoted


def read_parquet(name: str, content: bytes) -> Table:
    try:
        footer = pq.read_metadata(pa.BufferReader(content))
        _check_sizes(name, content, footer)
        texts = [column.path for column in footer.schema if column.physical_type == "BYTE_ARRAY"]
        table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=texts).read(use_threads=False)
        table.validate(full=True)
        within(f"{name}, unpacked,", "bytes", sum(_size(chunk) for column in table.columns for chunk in column.chunks))
        index, table = _range_index(table), table.flatten()
        names = [title.strip() for title in table.column_names]
        if repeated := pd.Index(names)[pd.Index(names).duplicated()].tolist():
            raise OrreryError(f"{name}: two columns are called {quoted(repeated[0])}.")
        cells = pd.DataFrame(index | dict(zip(names, map(_column, table.columns), strict=True)))
    except (pa.ArrowException, OSError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise OrreryError(f"{name} is a truncated or damaged Parquet file: {str(error)[:200].strip()}") from error
    if cells.empty:
        raise OrreryError(f"{name} is empty: it has no row of data.")
    cells = cells.rename(columns={"__index_level_0__": "Unnamed: 1"})  # as pandas's index is in a CSV file
    return Table(name, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), is_named=True)


def _check_sizes(name: str, content: bytes, footer: pq.FileMetaData) -> None:
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    within(name, "edges", max(footer.num_rows, sum(group.num_rows for group in groups)))
    within(name, "columns", footer.num_columns)
    within(f"{name}, unpacked,", "bytes", sum(group.total_byte_size for group in groups))
    # A damaged description of a column ends the process in `group.column`. Reading one row meets them all, and raises.
    next(pq.ParquetFile(pa.BufferReader(content), pre_buffer=True).iter_batches(1, use_threads=False), None)
    within(name, "cells", sum(group.column(each).num_values for group in groups for each in range(group.num_columns)))


def _size(values: pa.Array) -> int:
    """Of its text, once each repeat is written out."""
    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_size, values.flatten()))
    return _size(values.values) if pa.types.is_nested(values.type) else 0


def _range_index(table: pa.Table) -> dict[str, range]:
    """pandas keeps an index that counts evenly out of the columns. One with a name, or not from 0, may be the ids."""
    described = json.loads((table.schema.metadata or {}).get(b"pandas", b"{}")).get("index_columns", [])
    for index in (index for index in described if isinstance(index, dict)):
        rows = range(index["start"], index["stop"], index["step"])
        if len(rows) == len(table) and (index["name"] or rows != range(len(table))):
            return {str(index["name"] or "__index_level_0__"): rows}
    return {}


def _column(values: pa.ChunkedArray) -> pd.Series:
    """Numbers and lists stay as they are, and the rest becomes text, as in a CSV file."""
    kind = values.type
    if pa.types.is_integer(kind) and values.null_count:  # as floats, long ids would lose digits
        values = values.cast(pa.string())
    elif pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = values if kind in (pa.float32(), pa.float64()) else values.cast(pa.string())
    elif not (pa.types.is_integer(kind) or pa.types.is_nested(kind)):
        try:
            values = values.cast(pa.large_string())
        except pa.ArrowInvalid:  # bytes that are no text, such as a UUID
            return pd.Series(
                [bytes(getattr(cell, "bytes", cell) or b"").hex() for cell in values.to_pylist()], dtype="str"
            )
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return pd.Series(values.to_pandas(), dtype="str").fillna("").str.strip().str.normalize("NFC")
    return values.to_pandas()
