"""Classes and splits, from the columns of a node table."""

import numpy as np
import pandas as pd

from engine.data.importing.columns import mask_columns
from engine.data.importing.limits import LIMITS
from engine.data.importing.numbers import MISSING, natural_order, read_numbers
from engine.data.importing.report import Report, some
from engine.data.importing.table import ROLE_WORDS, Table, as_text
from engine.data.spec import UNLABELLED
from engine.errors import OrreryError, hint, quoted

MANY_CLASSES = 20  # beyond this, a column in which most values occur once is no set of classes
_NO_ROLE = (*MISSING, "unused", "unlabelled", "unlabeled", "in no split")
_ADVICE = " Group its values into classes, choose another label, or import without one" + hint(label="none") + "."


def read_labels(table: Table, column: str, report: Report) -> tuple[np.ndarray, list[str]]:
    """Each row's class, and the classes' names."""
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
    splits, random = splits & (labels != UNLABELLED), np.random.RandomState(0)
    if (splits.sum(axis=1) > 1).any():
        raise OrreryError(f"{name}: the split gives a node two roles, which would leak its label.")
    if not splits[:, 0].any(axis=1).all():
        report.warnings.append("The split has no labelled training node, so it was not kept.")
        return None
    for role, title in ((1, "validation"), (2, "test")):
        for masks in (masks for masks in splits if not masks[role].any()):
            spare = np.flatnonzero(~masks.any(axis=0) & (labels != UNLABELLED))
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
