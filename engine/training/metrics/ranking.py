"""What the metrics that rank nodes share: the yes-or-no questions that a target asks."""

from typing import TYPE_CHECKING

from engine.data.targets import is_known

if TYPE_CHECKING:
    from torch import Tensor


def rankings(logits: "Tensor", y: "Tensor") -> list[tuple["Tensor", "Tensor"]]:
    """For each class or label, the nodes' scores and which nodes are positive.

    Of two classes, the second is positive. Of more, each is set against the rest.
    One that lacks either positive or negative nodes is left out, as are missing targets.
    """
    if y.dim() == 1:
        chances = logits.double().softmax(dim=1)
        labels = [1] if logits.shape[1] == 2 else range(logits.shape[1])
        columns = [(chances[:, label], y, label) for label in labels]
    else:
        columns = [(scores, column, 1) for scores, column in zip(logits.double().T, y.T, strict=True)]
    found = [(scores[is_known(column)], column[is_known(column)] == yes) for scores, column, yes in columns]
    return [(scores, is_positive) for scores, is_positive in found if 0 < is_positive.sum() < len(is_positive)]
