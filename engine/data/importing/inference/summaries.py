"""Rows that sum up a table and are not its data: a spreadsheet's totals, and the sizes above an edge list."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.data.importing.inference.numbers import rough_numbers
from engine.data.importing.table import Table, as_text
from engine.errors import OrreryError, hint, quoted

TOTAL_WORDS = (
    r"(?i)(?:.* )?(?:(?:sub)?total[se]?|totaal|sum|summe|gesamt(?:ergebnis)?|average|mean|all)(?: général| general)?:?"
)
MOST_TOTALS, LOOKED_AT_COLUMNS, FEWEST_TERMS = 3, 30, 4


def without_totals(table: Table, ids: pd.Series | None = None) -> tuple[Table, list[str]]:
    """Such rows are the last, or the first. `ids` are those of the edges, if this table describes the nodes."""
    count = len(table.cells)
    for places in (*(range(count - last, count) for last in range(MOST_TOTALS, 0, -1)), range(1)):
        if count - len(places) >= 2 and all(_is_total(table, place, places, ids) for place in places):
            rows = table.cells.index[places]
            notes = [f"{table.name}: left out row {row:,}, which sums up the others." for row in rows]
            return replace(table, cells=table.cells.drop(rows)), notes
    return table, []


def _is_total(table: Table, place: int, totals: range, ids: pd.Series | None) -> bool:
    cells = table.cells.iloc[:, :LOOKED_AT_COLUMNS]
    row = as_text(cells.iloc[place].astype(object))
    words = row[row.str.fullmatch(TOTAL_WORDS)]
    if ids is None:
        return bool(row.iloc[:2].eq("").any() and (len(words) or _sums(table, place, totals)[0]))
    if words.empty and (len(totals) > 1 or ids.eq(row.iloc[0]).any()):
        return False
    if any(ids.eq(word).any() or as_text(cells[column]).eq(word).sum() > 1 for column, word in words.items()):
        return False
    all_are_sums, any_sums_up = _sums(table, place, totals)
    return any_sums_up if len(words) else all_are_sums


def _sums(table: Table, place: int, totals: range) -> tuple[bool, bool]:
    """Whether the row's numbers are all sums of several terms, and whether any is a sum, a mean or a count."""
    are_sums, any_fits = [], False
    for column in table.cells.columns[:LOOKED_AT_COLUMNS]:
        values = rough_numbers(table, column).values
        others = np.delete(values, totals)
        if np.isfinite(values[place]) and len(others := others[np.isfinite(others)]):
            fits = np.isclose(values[place], [others.sum(), others.mean(), len(others)], rtol=5e-3)
            are_sums.append(fits[0] and np.count_nonzero(others) >= FEWEST_TERMS and values[place] > others.max())
            any_fits |= bool(fits.any())
        any_fits |= bool(values[place] == len(values) - len(totals))
    return bool(are_sums) and all(are_sums), any_fits


def stated_size(table: Table, has_header: bool | None) -> int | None:
    """The number of nodes, if the first row is "nodes edges", "nodes nodes edges" or "nodes", and that is right."""
    cells = table.cells
    if has_header is False or table.is_named or len(cells) < 3 or cells.shape[1] < 2:
        return None
    first = cells.iloc[0][cells.iloc[0].ne("")]
    if not first.str.fullmatch("[0-9]{1,9}").all() or len(first) > 3 or first.iloc[:-1].nunique() > 1:
        return None
    nodes, edges, ends = int(first.iloc[0]), int(first.iloc[-1]), pd.concat([cells.iloc[1:, 0], cells.iloc[1:, 1]])
    if (len(first) > 1 and edges != len(cells) - 1) or not ends.str.fullmatch("[0-9]{1,9}").all():
        return None
    if (largest := ends.astype(int).max()) > nodes or (len(first) == 1 and largest < nodes - 1):
        return None
    if len(first) == 2 == cells.shape[1] and edges <= nodes and not has_header:
        raise OrreryError(
            f"{table.name}, row {first.name}: {quoted(' '.join(first))} may be the numbers of nodes and edges, or the "
            "first edge. Say whether the first row is a header" + hint(edge_header=(True, False)) + "."
        )
    return nodes
