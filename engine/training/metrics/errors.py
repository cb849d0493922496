"""The errors of a regression, in the target's unit. With several targets, each one's error is found and averaged."""

from typing import TYPE_CHECKING

from engine.training.metrics.metric import Metric

if TYPE_CHECKING:
    from torch import Tensor


def mae(outputs: "Tensor", y: "Tensor") -> float:
    return float(_mean_power(outputs, y, 1).mean())


def rmse(outputs: "Tensor", y: "Tensor") -> float:
    return float(_mean_power(outputs, y, 2).sqrt().mean())


def _mean_power(outputs: "Tensor", y: "Tensor", power: int) -> "Tensor":
    """For each target that any node has. A missing target is left out, but an output that is NaN is not."""
    known = ~y.isnan()
    sums = (outputs.double().reshape(y.shape) - y).abs().pow(power).where(known, 0).sum(dim=0)
    return (sums / known.sum(dim=0))[known.any(dim=0)]


MAE = Metric("mae", "MAE", mae, targets=("regression",), higher_is_better=False, is_fraction=False)
RMSE = Metric("rmse", "RMSE", rmse, targets=("regression",), higher_is_better=False, is_fraction=False)
