"""Say when accuracy is a poor metric for a graph's classes."""

from collections.abc import Sequence

import numpy as np

from engine.data.spec import UNLABELLED
from engine.data.targets import target_kind
from engine.errors import quoted

# How far naming the commonest class must get from chance towards a perfect score: 70% of two classes, 60% of three.
UNEVEN_PERCENT = 40


def imbalance_note(labels: np.ndarray, class_names: Sequence[str]) -> str | None:
    """A sentence that suggests another metric, if the classes are very uneven. Unlabelled nodes do not count."""
    if target_kind(labels) != "classes":
        return None
    sizes = np.bincount(labels[labels != UNLABELLED])
    classes, labelled = int(np.count_nonzero(sizes)), int(sizes.sum())
    if classes < 2:
        return None
    largest = int(sizes.max())
    if 100 * (classes * largest - labelled) < UNEVEN_PERCENT * (classes - 1) * labelled:
        return None
    metric = "roc_auc" if len(class_names) == 2 else "macro_f1"
    return (
        f"The classes are very uneven: always naming {quoted(class_names[int(sizes.argmax())])} would score "
        f"{largest / labelled:.1%} accuracy, so the metric {metric} tells models apart better."
    )
