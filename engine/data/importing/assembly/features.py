"""Node features, from columns of any kind or else from the edges alone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, diags_array, eye_array

from engine.data.importing.inference.columns import Columns
from engine.data.importing.inference.dates import DATE_ORDERS, UnclearOrderError, read_dates
from engine.data.importing.inference.lists import read_lists
from engine.data.importing.inference.numbers import MOST_STRAY_TEXT, read_numbers
from engine.data.importing.limits import within
from engine.data.importing.report import Report, some
from engine.data.importing.table import Table, as_text
from engine.data.stored.feature_origins import Feature
from engine.data.targets import is_known
from engine.errors import hint

MOST_CATEGORIES = 100
ORDINARY_SIZES = (0.1, 10)  # of a column's largest value
STRUCTURAL_WIDTH, STRUCTURAL_STEPS = 64, 6
_FATES = {
    "vector": "Unpacked the lists of numbers in {}.",
    "indices": "Read the lists in {} as the numbers of the features that are 1.",
    "date": "Read the dates in {} as numbers of days.",
    "stray": "Took the few cells that are not finite numbers as missing, in {}.",
    "category": "Encoded the text of {} as a feature for each value.",
    "rare": f"Kept only the {MOST_CATEGORIES} commonest values that repeat, in {{}}.",
    "useless": "Left out {}, where no value repeats.",
}


class _Block(NamedTuple):
    values: np.ndarray  # [rows, features], with NaN for what is missing
    fates: list[str]  # the keys in _FATES of what was done
    keys: Iterable[object] = ("",)  # of its features


def table_features(
    table: Table, columns: Columns, rows: np.ndarray, size: int, labels: np.ndarray, report: Report
) -> tuple[np.ndarray, list[Feature]]:
    """[size, features], filled and scaled, and what each is. `rows` has each row's node, and `labels` its targets."""
    blocks, fates, leaks, features = [], defaultdict(list), list[str](), list[Feature]()
    for name in (names := columns.features):
        block, found, keys = _encoded(table, name, name in columns.categories)
        features += [Feature(name, str(key), bool({"category", "indices"} & {*found})) for key in keys]
        leaks += [name] * _gives_away(block, labels)
        blocks.append(block)
        within(table.name, "feature values", size * (len(blocks) + block.shape[1]))
        for fate in found:
            fates[fate].append(name)
    if unclear := fates.pop("unclear", None):
        report.warnings.append(
            f"Left out {some(unclear)}, as its dates may have the day or the month first. Say which"
            + hint(dates=DATE_ORDERS)
            + "."
        )
    report.notes += [_FATES[fate].format(some(concerned)) for fate, concerned in fates.items()]
    if leaks:
        report.warnings.append(
            f"The label can be read off {some(leaks)}. To leave that out, choose the features" + hint("features") + "."
        )
    owners = np.repeat(np.array(names, dtype=object), [block.shape[1] for block in blocks])
    within(table.name, "feature values", size * len(owners))
    x = np.full((size, len(owners)), np.nan, dtype=np.float32)
    if len(owners):
        x[rows], scaling = _scaled(np.hstack(blocks), owners, report)
        _fill(x, owners, report)
        for place, (mean, spread) in scaling.items():
            features[place] = features[place]._replace(mean=mean, spread=spread)
    return x, features


def structural_features(edges: np.ndarray, size: int) -> np.ndarray:
    """Random vectors, smoothed over a few hops so that nearby nodes get similar ones; and the degree."""
    once = coo_array((np.ones(len(edges), np.float32), tuple(edges.T.astype(np.int32))), shape=(size, size)).tocsr()
    adjacency = once + once.T + eye_array(size, dtype=np.float32)
    degree = adjacency.sum(axis=1)
    walk = diags_array(1 / degree) @ adjacency
    x = np.random.RandomState(0).randint(2, size=(size, STRUCTURAL_WIDTH), dtype=np.int8).astype(np.float32) - 0.5
    for _ in range(STRUCTURAL_STEPS):
        x = walk @ x
        x -= x.mean(axis=0)
    x *= (STRUCTURAL_WIDTH**0.5 / 2 / np.linalg.norm(x, axis=1).clip(1e-12))[:, None]
    return np.column_stack([x, np.log(degree) - np.log(degree).mean()])


def is_bag_of_words(x: np.ndarray) -> bool:
    return bool(x.shape[1] >= 50 and not (x < 0).any() and (x > 0).sum() <= 0.2 * x.size)


def _encoded(table: Table, name: str, is_category: bool) -> _Block:
    if (lists := read_lists(table, name, is_category)) is not None:
        return _Block(lists[0], [lists[1]], lists[2])
    if is_category:
        return _one_hot(as_text(table.cells[name]))
    values, is_text = read_numbers(table, name)
    if np.isfinite(values).any() and is_text.sum() <= MOST_STRAY_TEXT * len(values):
        is_stray = is_text | np.isinf(values)
        return _Block(np.where(is_stray, np.nan, values)[:, None], ["stray"] * bool(is_stray.any()))
    try:
        if (days := read_dates(table, name)) is not None:
            return _Block(days[:, None], ["date"])
    except UnclearOrderError:
        return _Block(np.empty((len(values), 0)), ["unclear"], ())
    if len(np.unique(values[np.isfinite(values)])) > len(values) / 2:
        table.refuse(
            name, is_text, "{} is not a number, as most of this column is. Correct it, or leave the column out."
        )
    return (
        _one_hot(as_text(table.cells[name])) if is_text.any() else _Block(np.empty((len(values), 0)), ["useless"], ())
    )


def _one_hot(text: pd.Series) -> _Block:
    counts = text[text.ne("")].value_counts().sort_index()
    if counts.empty or counts.max() == 1:
        return _Block(np.empty((len(text), 0)), ["useless"], ())
    common = counts if len(counts) <= MOST_CATEGORIES else counts[counts > 1].nlargest(MOST_CATEGORIES)
    one_hot = common.index.get_indexer(text)[:, None] == np.arange(len(common))
    return _Block(one_hot.astype(np.float32), ["category", *["rare"] * (len(common) < len(counts))], common.index)


def _gives_away(block: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each class has one value, and not all the same. With few nodes, that may be chance.

    Other targets are given away by a copy of one.
    """
    if labels.ndim > 1:
        pairs = ((block[is_known(y), 0], y[is_known(y)]) for y in labels.T if block.shape[1] == 1)
        return any(len(y) >= 20 and np.ptp(y) > 0 and np.allclose(x, y, rtol=1e-6, atol=0) for x, y in pairs)
    known, classes = labels >= 0, labels.max(initial=-1) + 1
    if not 0 < block.shape[1] <= MOST_CATEGORIES or classes < 2 or known.sum() < 10 * classes:
        return False
    of_class = np.zeros((classes, block.shape[1]))
    of_class[labels[known]] = block[known]
    return bool((of_class != of_class[0]).any() and (of_class[labels[known]] == block[known]).all())


def _scaled(x: np.ndarray, owners: np.ndarray, report: Report) -> tuple[np.ndarray, dict[int, tuple[float, float]]]:
    """Unless they are word counts, or all have ordinary sizes, the columns that are not 0/1 are standardised.

    With the result come their means and spreads, by their places.
    """
    graded = np.flatnonzero(((x != 0) & (x != 1) & ~np.isnan(x)).any(axis=0))
    sizes = np.nanmax(np.abs(x[:, graded]), axis=0) if len(graded) else np.ones(1)
    if ORDINARY_SIZES[0] <= sizes.min() <= sizes.max() <= ORDINARY_SIZES[1] or (
        is_bag_of_words(x) and sizes.max() < 1000
    ):
        return x, {}
    part, x = x[:, graded] / sizes, x.astype(float, copy=False)
    mean, spread = np.nanmean(part, axis=0), np.nanstd(part, axis=0)
    x[:, graded] = (part - mean) / (spread := np.where(spread > 0, spread, 1))
    report.notes.append(f"Scaled {some(list(dict.fromkeys(owners[graded])))} to mean 0 and variance 1.")
    return x, {int(n): (float(a), float(b)) for n, a, b in zip(graded, mean * sizes, spread * sizes, strict=True)}


def _fill(x: np.ndarray, owners: np.ndarray, report: Report) -> None:
    """With the column's mean, or with 0 where only ones are listed, or among word counts."""
    missing = np.isnan(x)
    gappy = np.flatnonzero(missing.any(axis=0))
    means = np.nansum(x[:, gappy], axis=0, dtype=float) / (~missing[:, gappy]).sum(axis=0).clip(1)
    is_listed_only = ((x[:, gappy] == 1) | missing[:, gappy]).all(axis=0) | is_bag_of_words(x)
    x[:, gappy] = np.where(missing[:, gappy], np.where(is_listed_only, 0, means), x[:, gappy])
    filler = "0" if is_listed_only.all() else "the column's mean" + ", or 0," * bool(is_listed_only.any())
    report.count(
        "filled_features",
        missing.sum(),
        "Put " + filler + " in {} missing value{s}",
        list(dict.fromkeys(owners[gappy])),
    )
