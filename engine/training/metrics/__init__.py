"""The metrics by name. Importing this loads no numerical library."""

from engine.training.metrics import accuracy, average_precision, errors, macro_f1, roc_auc
from engine.training.metrics.metric import Metric

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (accuracy.METRIC, roc_auc.METRIC, macro_f1.METRIC, average_precision.METRIC, errors.MAE, errors.RMSE)
}


def metric_named(name: str) -> Metric:
    """To show a stored run, which may name one that this Orrery lacks. That one cannot score."""
    return METRICS.get(name) or Metric(name, name, lambda *_: float("nan"), targets=(), is_fraction=False)


def metric_title(name: str) -> str:
    return metric_named(name).title
