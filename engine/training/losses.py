"""The loss for each kind of target. Missing targets count for nothing, and no shape depends on the values."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from engine.data.spec import UNLABELLED
from engine.data.targets import is_known, target_kind
from engine.errors import OrreryError
from engine.models.lookup import blaming
from engine.training.recipe import Loss


def default_loss(
    output: Tensor, y: Tensor, metric: str = "mae", class_weights: Tensor | None = None, scored: Tensor | None = None
) -> Tensor:
    """Cross-entropy for classes, its binary form for several labels, and for numbers L1, or with rmse their MSE.

    Args:
        output: [rows, outputs].
        y: their targets, as `engine.data.targets` has them.
        class_weights: from `balanced_weights`.
        scored: [rows], 1 for a row that counts and 0 for one that does not.
    """
    kind, weight = target_kind(y), is_known(y).to(output.dtype)
    if kind == "classes":
        losses = cross_entropy(output, y, reduction="none", ignore_index=UNLABELLED)
        weight = weight if class_weights is None else weight * class_weights[y.clamp_min(0)]
    elif kind == "multilabel":
        losses = binary_cross_entropy_with_logits(output, y.clamp_min(0).to(output.dtype), reduction="none")
        weight = weight if class_weights is None else weight * class_weights.gather(0, y.clamp_min(0).long())
    else:
        errors = output - y.nan_to_num().to(output.dtype)
        losses = errors.square() if metric == "rmse" else errors.abs()
    if scored is not None:
        weight = weight * (scored if kind == "classes" else scored[:, None])
    return losses.flatten() @ (weight / weight.sum().clamp_min(1e-12)).flatten()


def own_loss(loss: Loss, output: Tensor, y: Tensor) -> Tensor:
    """A user's. It is given several labels as floats, as the binary losses want them, with NaN for the missing."""
    if target_kind(y) == "multilabel":
        y = y.to(output.dtype).where(is_known(y), torch.nan)
    with blaming("Your loss"):
        value = loss(output, y.clone())
    if not isinstance(value, Tensor) or value.numel() != 1 or not value.is_floating_point():
        found = (
            f"a {value.dtype} of the shape {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
        )
        raise OrreryError(f"loss must return one float in a tensor, but it returned {found}.")
    if output.requires_grad and not value.requires_grad:
        raise OrreryError("loss must be differentiable in the model's output, but its result has no gradient.")
    return value.reshape(())


def balanced_weights(y: Tensor, outputs: int) -> Tensor:
    """scikit-learn's labels / (classes * count), from the training labels. A class that they lack weighs 1.

    It is [classes], or for several labels [2, labels], where each label's 0 and 1 are its classes.
    """
    match target_kind(y):
        case "classes":
            counts = y[is_known(y)].bincount(minlength=outputs)
        case "multilabel":
            counts = torch.stack([(y == 0).sum(dim=0), (y == 1).sum(dim=0)])
        case _:
            raise OrreryError("class_weights needs classes, and this graph has numbers to predict. Set it to none.")
    return (counts.sum(dim=0).double() / ((counts > 0).sum(dim=0) * counts)).where(counts > 0, 1.0)
