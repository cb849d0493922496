"""The area under the ROC curve: the chance that a node of a class is ranked above one outside it."""

from statistics import fmean
from typing import TYPE_CHECKING

from engine.training.metrics.metric import Metric
from engine.training.metrics.ranking import rankings

if TYPE_CHECKING:
    from torch import Tensor


def roc_auc(logits: "Tensor", y: "Tensor") -> float:
    """The mean over the classes or labels. It is 0.5 with nothing to rank, as in the few labels that masking leaves."""
    return fmean([_area(*ranking) for ranking in rankings(logits, y)] or [0.5])


def _area(scores: "Tensor", is_positive: "Tensor") -> float:
    """Mann and Whitney's U over the number of pairs. Tied nodes share their mean rank."""
    _, group, sizes = scores.unique(return_inverse=True, return_counts=True)
    ranks, positives = sizes.cumsum(dim=0) - (sizes.double() - 1) / 2, int(is_positive.sum())
    above = float(ranks[group[is_positive]].sum()) - positives * (positives + 1) / 2
    return above / (positives * (len(scores) - positives))


METRIC = Metric("roc_auc", "ROC-AUC", roc_auc, needs_two_classes=True, targets=("classes", "multilabel"))
