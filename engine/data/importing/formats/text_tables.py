"""Cut text into cells: CSV, TSV, and edge lists with spaces and comments. No row is yet called a header."""

import csv
import io
import re
import warnings
from collections import Counter
from dataclasses import replace
from itertools import islice, takewhile

import pandas as pd

from engine.data.importing.inference.adjacency import ADJACENCY_LIST, edge_format
from engine.data.importing.limits import within
from engine.data.importing.table import HEADERS, Table, plain_name
from engine.errors import OrreryError

SAMPLED_LINES = 200
MOST_WIDTHS = 3  # that the rows of a table have: its titles', its own, and those without their last cell
SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", SPACES)  # a tie goes to the first
_ROLES = {*HEADERS["id"], *HEADERS["label"], *HEADERS["source"]}
_COMMENT = r"^[ \t]*[#%](?![,;]).*"  # a lone # may head a column of row numbers
_SPACED_NUMBERS = re.compile(r"\s*(?:[+-]?\d++(?:[.,]\d++)?(?:[eE][+-]?\d++)?(?:\s++|$)){2,}+")
_NETWORKX_SIGNATURE = re.compile(r"\A#.*\n# GMT \w{3} \w{3} [ \d:]+\n#.*\n")  # above its adjacency lists
_SPACED_COMMENT = r"^[ \t]*[#%](?:[ #%].*)?$"  # so that #tags can be ids


def read_text_table(name: str, text: str) -> Table:
    if text.startswith("```"):  # as copied from a chat
        text = re.sub(r"(?m)^```\w*$", "", text)
    within(name, "edges", (lines := text.count("\n")) - SAMPLED_LINES, at_least=True)
    text, signed = _NETWORKX_SIGNATURE.subn("\n" * 3, text, count=1)
    text, comments = _without_comments(text)
    if (signed or name.lower().endswith((".adjlist", ".adjlist.gz"))) and _sample(text):
        return _lines(name, text)
    if re.fullmatch(r"[^{]+[ ,;\t]\{('.*)?\}", next(iter(_sample(text)), "")):  # as NetworkX writes attributes
        text = re.sub(r".\{.*\}", "", re.sub(r"\{.*?'weight': (?:np\.\w+\()?([^,})]+).*\}", r"\1", text))
    if declared := re.match(r'"?sep=(.)"?$', text, re.IGNORECASE | re.MULTILINE):  # Excel's hint
        text = text[declared.end() :]
    if not (sample := _sample(text)):
        raise OrreryError(f"{name} is empty: it has no row of data.")
    separator = declared[1] if declared else _separator(sample)
    width = max(map(len, _split(sample, separator)))
    within(name, "columns", width)
    within(name, "cells", _usual_width(sample, separator)[0] * lines)
    if len(set(map(len, _split(sample, separator)))) > MOST_WIDTHS and (lists := _as_adjacency_list(name, text)):
        return lists
    try:
        table = Table(name, _cells(name, text, separator, width), decimal_comma=separator == ";")
    except OrreryError:
        if lists := _as_adjacency_list(name, text):  # whose first large hub comes late
            return lists
        raise
    table.comment_header = _split(comments[-1:], separator)[0] if comments else []
    _refuse_if_cut(table, text, separator, _usual_width(sample, separator)[0], " ".join(comments))
    return table


def tidied(cells: pd.DataFrame) -> pd.DataFrame:
    """Rows counted from 1, without those that are blank, and without blank columns."""
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    filled = cells.ne("").to_numpy()
    return cells.loc[filled.any(axis=1), filled.any(axis=0)]


def _as_adjacency_list(name: str, text: str) -> Table | None:
    lines = _lines(name, text)
    return lines if edge_format(replace(lines, lists_neighbours=False), None) == ADJACENCY_LIST else None


def _lines(name: str, text: str) -> Table:
    """An adjacency list's rows stay whole: cut into cells, each would be as wide as the largest hub's."""
    lines = pd.Series(text.split("\n"), dtype="str").str.strip()
    return Table(name, tidied(lines.to_frame(0)), lists_neighbours=True)


def _sample(text: str) -> list[str]:
    return [line[0] for line in islice(re.finditer(r"^.*[^\s,;].*", text, re.MULTILINE), SAMPLED_LINES)]


def _without_comments(text: str) -> tuple[str, list[str]]:
    """Comments become blank lines, so the rows keep their numbers. With the text come those above the data."""
    sample = _sample(text)
    rows = [line for line in sample if not re.match(_COMMENT, line)]
    is_numbered = all(re.match(r'\s*"?\d', line) for line in rows[1:] or rows)
    above = list(takewhile(re.compile(_COMMENT if is_numbered else _SPACED_COMMENT).match, sample))
    if "#" in text or "%" in text:
        text = re.sub(_COMMENT, "", text, count=len(above), flags=re.MULTILINE) if above else text
        is_list = all(_SPACED_NUMBERS.fullmatch(line) for line in rows)
        text = re.sub(_COMMENT if is_list else _SPACED_COMMENT, "", text, flags=re.MULTILINE)
    return text, [line.lstrip(" \t#%") for line in above]


def _separator(sample: list[str]) -> str:
    """A known header above even rows settles it.

    Otherwise spaces come last, as cells may hold them, unless they alone cut the rows evenly into numbers.
    """
    for mark in _SEPARATORS[:-1]:
        header, *rows = _split(sample, mark)
        if len(header) > 1 and {len(row) for row in rows} == {len(header)} and _ROLES & set(map(plain_name, header)):
            return mark
    usual = max(_SEPARATORS, key=lambda mark: _evenness(sample, mark))
    if usual == SPACES and plain_name(sample[0]) in HEADERS["label"]:  # one column of labels
        return "\t"
    body = sample[min(len(sample) // 2, 2) :]
    if all(map(_SPACED_NUMBERS.fullmatch, body)) and len(widths := {len(line.split()) for line in body}) == 1:
        return usual if {len(row) for row in _split(body, usual)} == widths else SPACES
    return usual


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    csv.field_size_limit(2**31 - 1)
    return list(csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True))


def _usual_width(sample: list[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    return max(Counter(map(len, _split(sample, separator))).items(), key=lambda pair: pair[::-1])


def _evenness(sample: list[str], separator: str) -> tuple[bool, bool]:
    """Whether most rows split alike, and whether about all do."""
    width, rows = _usual_width(sample, separator)
    return width > 1, width > 1 and rows >= min(len(sample) - 2, 0.9 * len(sample)) and separator != SPACES


def _cells(name: str, text: str, separator: str, width: int) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            cells = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=r"\s+" if separator == SPACES else separator,
                names=range(width),
                dtype="str",
                index_col=False,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        if "EOF inside string" in cause:
            cause = f"a quotation mark is never closed, so it may be truncated ({cause})"
        raise OrreryError(f"{name} is not an even table: {cause}.") from error
    return tidied(cells.apply(lambda column: column.str.strip()))


def _refuse_if_cut(table: Table, text: str, separator: str, width: int, comments: str) -> None:
    last = text[text.rfind("\n") + 1 :]
    if last.strip() and '"' not in last and len(_split([last], separator)[0]) < width:
        raise OrreryError(f"{table.name} is truncated: row {table.cells.index[-1]:,} stops before its last column.")
    if (stated := re.search(r"Nodes: \d+ Edges: (\d{1,12})\b", comments)) and len(table.cells) < int(stated[1]):
        raise OrreryError(
            f"{table.name} is truncated: its comment states {int(stated[1]):,} edges, and it has {len(table.cells):,}. "
            "If you shortened it on purpose, delete that comment."
        )
