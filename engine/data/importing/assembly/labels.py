"""Targets and splits, from the columns of a node table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.data.importing.inference.columns import Columns, mask_columns
from engine.data.importing.inference.numbers import MISSING, natural_order, read_numbers
from engine.data.importing.limits import LIMITS, within
from engine.data.importing.report import Report, some
from engine.data.importing.table import OF_Y, ROLE_WORDS, Table, as_text
from engine.data.spec import UNLABELLED
from engine.data.target_arrays import LARGEST, as_targets, is_one_hot
from engine.data.targets import KIND_TITLES, TargetKind, is_labelled
from engine.errors import OrreryError, hint, quoted

MANY_CLASSES = 20  # beyond this, a column in which most values occur once is no set of classes
_NO_ROLE = (*MISSING, "unused", "unlabelled", "unlabeled", "in no split")
_ADVICE = (
    " If it holds numbers to regress, say so"
    + hint(label_kind="regression")
    + ". Or else choose another label, or import without one"
    + hint(label="none")
    + "."
)


def read_labels(table: Table, columns: Columns, report: Report) -> tuple[np.ndarray, list[str]]:
    """Each row's targets, and the names of a model's outputs."""
    labels, kind = columns.labels, columns.label_kind or _plain_kind(table, columns.labels)
    if kind == "classes" and len(labels) == 1:
        return _classes(table, labels[0], report)
    if kind == "multilabel" and len(labels) == 1 and read_numbers(table, labels[0]).is_text.any():
        y, names = _tags(table, labels[0])
    else:
        within(table.name, "classes", len(labels))
        values = np.column_stack([_numbers(table, column, kind) for column in labels])
        if kind == "classes" and not is_one_hot(values):
            raise OrreryError(f"{table.name}: as classes, the columns {some(labels)} must have at most one 1 a row.")
        y, names = as_targets(values, [kind]), [column.removeprefix(OF_Y) for column in labels]
    if not is_labelled(y).any():
        raise OrreryError(f"{table.name}: no node has a value in {some(labels)}.")
    guess = "" if columns.label_kind else ". If that is wrong, say what the label holds" + hint("label_kind")
    report.notes.append(f"Read {some(labels)} as {KIND_TITLES[kind]}" + guess + ".")
    return y, names


def _plain_kind(table: Table, labels: Sequence[str]) -> TargetKind:
    """A few fractions among whole numbers may be slips, and several columns of whole numbers may be classes."""
    numbers = [read_numbers(table, column) for column in labels]
    values = np.concatenate([each.values[np.isfinite(each.values)] for each in numbers])
    is_fraction = values % 1 != 0
    is_measured = 2 * is_fraction.sum() > len(values) or len(np.unique(values[is_fraction])) > MANY_CLASSES
    if len(labels) == 1:
        return "regression" if is_measured and not numbers[0].is_text.any() else "classes"
    if is_fraction.any() or np.isin(values, (0, 1)).all():
        return "regression" if is_fraction.any() else "multilabel"
    raise OrreryError(
        f"{table.name} has several labels for a node, in {some(labels)}, with whole numbers other than 0 and 1. Choose "
        "one column" + hint("label") + ", or say what they hold" + hint(label_kind=("regression", "multilabel")) + "."
    )


def _numbers(table: Table, column: str, kind: TargetKind) -> np.ndarray:
    values, is_text = read_numbers(table, column)
    advice = " Leave a cell blank if its value is not known."
    table.refuse(column, is_text, "The label {} is not a number.", advice)
    table.refuse(column, np.abs(values) > LARGEST, "The label {} is infinite, or too large.", advice)
    if kind != "regression":  # without any 0, -1 is more likely "no" than "not known"
        allowed = (0, 1, UNLABELLED) if (values == 0).any() else (0, 1)
        table.refuse(column, ~np.isin(values, allowed) & ~np.isnan(values), "The label {} is not 0 or 1.", advice)
    return values


def _tags(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """From cells such as "red; blue"."""
    text = as_text(table.cells[column]).reset_index(drop=True)
    tags = text.str.split("[;,|]", regex=True).explode().str.strip(" []'\"")
    tags = tags[tags.ne("")]
    names = pd.Index(sorted(tags.unique()))
    within(f"{table.name}, column {quoted(column)},", "classes", len(names))
    within(table.name, "cells", len(text) * len(names))
    y = np.zeros((len(text), len(names)), np.int64)
    y[tags.index, names.get_indexer(tags)] = 1
    y[text.eq("")] = UNLABELLED
    return y, names.tolist()


def _classes(table: Table, column: str, report: Report) -> tuple[np.ndarray, list[str]]:
    cells = table.cells[column]
    text, (values, is_text) = as_text(cells), read_numbers(table, column)
    if not is_text.any():
        table.refuse(column, np.nan_to_num(values, posinf=0.5) % 1 != 0, "The label is continuous, as in {}.", _ADVICE)
        text = text.str.replace(r"[.,]0+$", "", regex=True).mask(np.isnan(values), "")
        if (values == -1).any() and (values == 0).any():
            report.warnings.append("'-1' counts as a class. Leave a cell blank if its node has no label.")
    elif doubtful := sorted(set(text[text.ne("") & text.str.lower().isin(MISSING)])):
        report.warnings.append(f"{some(doubtful)} counts as a class. Leave a cell blank if its node has no label.")
    names = pd.Index(text[text.ne("")].unique())
    if len(names) > min(LIMITS["classes"], max(MANY_CLASSES, text.ne("").sum() / 2)):
        raise OrreryError(
            f"{table.name}, column {quoted(column)}: with {len(names):,} values, this label is continuous or names "
            f"each node. Classes must repeat, and the limit is {LIMITS['classes']:,}." + _ADVICE
        )
    is_ordered = isinstance(cells.dtype, pd.CategoricalDtype)
    names = cells.cat.categories.intersection(names, sort=False) if is_ordered else names[natural_order(names)]
    report.warn_of_twins(names, "classes")
    return names.get_indexer(text), names.tolist()


def read_split(table: Table, column: str | None) -> np.ndarray | None:
    """[1, 3, rows], from the column or else from a column of true and false for each role."""
    if column is not None:
        words = as_text(table.cells[column]).str.lower()
        masks = np.stack([words.isin(role) for role in ROLE_WORDS])
        cause = "The split {} is not train, val, test or blank."
        table.refuse(column, ~masks.any(axis=0) & ~words.isin(_NO_ROLE), cause)
        return masks[None]
    if (names := mask_columns(table))[0] is None:
        return None
    return np.stack(
        [read_numbers(table, name).values == 1 if name else np.zeros(len(table.cells), bool) for name in names]
    )[None]


def completed(name: str, splits: np.ndarray, labels: np.ndarray, report: Report) -> np.ndarray | None:
    """Without unlabelled nodes. An absent role gets half of the nodes that have none, or else a quarter of training."""
    splits, random = splits & is_labelled(labels), np.random.RandomState(0)
    if (splits.sum(axis=1) > 1).any():
        raise OrreryError(f"{name}: the split gives a node two roles, which would leak its label.")
    if not splits[:, 0].any(axis=1).all():
        report.warnings.append("The split has no labelled training node, so it was not kept.")
        return None
    for role, title in ((1, "validation"), (2, "test")):
        for masks in (masks for masks in splits if not masks[role].any()):
            spare = np.flatnonzero(~masks.any(axis=0) & is_labelled(labels))
            pool, share, origin = (
                (spare, 2, "without a role") if len(spare) else (np.flatnonzero(masks[0]), 4, "for training")
            )
            drawn = random.permutation(pool)[: max(len(pool) // share, 1)]
            masks[0, drawn], masks[role, drawn] = False, True
            note = f"The split had no {title} nodes, so {len(drawn):,} were drawn from those {origin}."
            report.notes += [note] * (note not in report.notes)
    if not splits.any(axis=2).all():
        report.warnings.append("The split has too few nodes for training, validation and test, so it was not kept.")
        return None
    return splits
