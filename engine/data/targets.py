"""What a graph's `y` holds. Its shape and type tell the kind, and `class_names` names the model's outputs.

| Kind | `y` | A missing value |
|---|---|---|
| classes | integers, [nodes] | UNLABELLED |
| multilabel | integers that are 0 or 1, [nodes, labels] | UNLABELLED |
| regression | floats, [nodes, targets] | NaN |

Importing this loads no numerical library.
"""

from typing import TYPE_CHECKING, Literal

from engine.data.spec import UNLABELLED

if TYPE_CHECKING:
    from torch import Tensor

TargetKind = Literal["classes", "multilabel", "regression"]


def target_kind(y: "Tensor") -> TargetKind:
    return "classes" if y.dim() == 1 else "regression" if y.is_floating_point() else "multilabel"


def is_known(y: "Tensor") -> "Tensor":
    """For each entry of y."""
    return ~y.isnan() if y.is_floating_point() else y != UNLABELLED


def is_labelled(y: "Tensor") -> "Tensor":
    """For each node, whether any of its targets is known."""
    return is_known(y) if y.dim() == 1 else is_known(y).any(dim=1)
