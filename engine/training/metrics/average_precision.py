"""The area under the curve of precision against recall, which suits rare positives."""

from statistics import fmean
from typing import TYPE_CHECKING

from engine.training.metrics.metric import Metric
from engine.training.metrics.ranking import rankings

if TYPE_CHECKING:
    from torch import Tensor


def average_precision(logits: "Tensor", y: "Tensor") -> float:
    """The mean over the classes or labels. It is 0 with nothing to rank."""
    return fmean([_area(*ranking) for ranking in rankings(logits, y)] or [0.0])


def _area(scores: "Tensor", is_positive: "Tensor") -> float:
    """The precision at each threshold, weighted by the recall that it adds. Tied nodes share a threshold."""
    _, group, sizes = (-scores).unique(return_inverse=True, return_counts=True)
    hits = group[is_positive].bincount(minlength=len(sizes)).double()
    return float((hits * hits.cumsum(dim=0) / sizes.cumsum(dim=0)).sum() / hits.sum())


METRIC = Metric(
    "average_precision",
    "average precision",
    average_precision,
    needs_two_classes=True,
    targets=("classes", "multilabel"),
)
