"""The metrics in a form that never waits for a card, and that a CUDA graph can hold: no shape depends on a value.

Each takes the outputs, their targets, and a mask of the rows that count, and gives a float64 scalar.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from engine.data.targets import is_known


def _macro_f1(logits: Tensor, labels: Tensor, counts: Tensor) -> Tensor:
    classes = torch.arange(logits.shape[1], device=logits.device)
    given, true = ((each[:, None] == classes) & counts[:, None] for each in (logits.argmax(dim=1), labels))
    total = given.sum(dim=0) + true.sum(dim=0)
    return _mean(2 * (given & true).sum(dim=0).double() / total, total > 0)


def _roc_auc(logits: Tensor, y: Tensor, counts: Tensor) -> Tensor:
    """Each positive node counts the negative ones below it, and half of those that it ties with."""
    scores, positive, negative = _questions(logits, y, counts)
    ranked, pairs = _ranked(scores, negative), positive.sum(dim=1) * negative.sum(dim=1)
    twice_below = torch.searchsorted(ranked, scores) + torch.searchsorted(ranked, scores, right=True)
    return _mean((twice_below * positive).sum(dim=1).double() / (2 * pairs), pairs > 0).where((pairs > 0).any(), 0.5)


def _average_precision(logits: Tensor, y: Tensor, counts: Tensor) -> Tensor:
    """The mean over the positive nodes of the precision at their own scores."""
    scores, positive, negative = _questions(logits, y, counts)
    hits, misses = (torch.searchsorted(_ranked(-scores, each), -scores, right=True) for each in (positive, negative))
    areas = (hits.double() / (hits + misses)).where(positive, 0).sum(dim=1) / positive.sum(dim=1)
    has_both = positive.any(dim=1) & negative.any(dim=1)
    return _mean(areas, has_both).where(has_both.any(), 0.0)


def _error(outputs: Tensor, y: Tensor, counts: Tensor, power: int) -> Tensor:
    y = y.reshape(len(y), -1)
    known = ~y.isnan() & counts[:, None]
    sums = (outputs.double().reshape(y.shape) - y).abs().pow(power).where(known, 0).sum(dim=0)
    return _mean((sums / known.sum(dim=0)).pow(1 / power), known.any(dim=0))


def _questions(logits: Tensor, y: Tensor, counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """As `rankings` has them: the scores, and masks of the positive and the negative nodes, each [questions, nodes]."""
    if y.dim() == 1:
        first = int(logits.shape[1] == 2)
        scores = logits.double().softmax(dim=1).T[first:]
        is_yes, known = y == torch.arange(first, logits.shape[1], device=y.device)[:, None], is_known(y) & counts
    else:
        scores, is_yes, known = logits.double().T, y.T == 1, is_known(y).T & counts
    return scores.contiguous(), (is_yes & known).contiguous(), (~is_yes & known).contiguous()


def _ranked(scores: Tensor, chosen: Tensor) -> Tensor:
    """The chosen scores of each row in rising order, and then infinities."""
    return scores.where(chosen, torch.inf).sort(dim=1).values


def _mean(values: Tensor, chosen: Tensor) -> Tensor:
    return values.where(chosen, 0).sum() / chosen.sum()


STATIC_METRICS: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "macro_f1": _macro_f1,
    "roc_auc": _roc_auc,
    "average_precision": _average_precision,
    "mae": partial(_error, power=1),
    "rmse": partial(_error, power=2),
}
