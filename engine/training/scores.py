"""Score a model's outputs on nodes, and the constant guess that needs no model."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot
from torch_geometric.data import Data

from engine.data.targets import is_labelled, target_kind
from engine.errors import OrreryError
from engine.training.metrics import METRICS
from engine.training.metrics.ranking import rankings

_TARGETS = {"classes": "one class a node", "multilabel": "several labels a node", "regression": "numbers to predict"}


def score(metric: str, outputs: Tensor, data: Data, mask: Tensor) -> float:
    """Of the masked nodes whose target is known. `outputs` is [nodes, outputs], on the CPU."""
    mask = mask & is_labelled(data.y)
    return METRICS[metric].score(outputs[mask], data.y[mask])


def final_scores(metric: str, outputs: Tensor, data: Data) -> dict[str, float]:
    """The validation and test scores, by their names as fields of Run. Only classes have accuracies."""
    found = {
        f"{part}_{field}": score(name, outputs, data, data[f"{part}_mask"])
        for field, name in _reported(metric, data).items()
        for part in ("val", "test")
    }
    if target_kind(data.y) == "classes":
        found["test_macro_f1"] = score("macro_f1", outputs, data, data.test_mask)
    return found


def majority_scores(metric: str, data: Data) -> dict[str, float]:
    """The test scores of the best constant guess, by their names as fields of Run."""
    return {f"majority_{field}": majority_score(name, data) for field, name in _reported(metric, data).items()}


def majority_score(metric: str, data: Data) -> float:
    """Validation labels count too, because the training labels of a balanced split tie."""
    guess = constant_guess(metric, data.y[data.train_mask | data.val_mask], len(data.class_names))
    return score(metric, guess.expand(len(data.y), -1), data, data.test_mask)


def constant_guess(metric: str, y: Tensor, outputs: int) -> Tensor:
    """The outputs, [outputs], that score best on these targets if every node is given the same."""
    match target_kind(y):
        case "classes":
            return one_hot(y[is_labelled(y)].bincount().argmax(), outputs).float()
        case "multilabel":  # all nodes tie, whatever the value
            return torch.zeros(outputs)
    return (y.nanmedian(dim=0).values if metric == "mae" else y.nanmean(dim=0)).nan_to_num()


def require_suitable(metric: str, data: Data) -> None:
    kind = target_kind(data.y)
    if kind not in METRICS[metric].targets:
        suitable = ", ".join(name for name, each in METRICS.items() if kind in each.targets)
        raise OrreryError(
            f"The metric {metric} cannot score this graph, which has {_TARGETS[kind]}. Choose from: {suitable}."
        )


def require_scorable(metric: str, data: Data) -> None:
    """The metric suits the target, and the split gives it something to measure."""
    require_suitable(metric, data)
    if not METRICS[metric].needs_two_classes:
        return
    for role, mask in (("validation", data.val_mask), ("test", data.test_mask)):
        if not rankings(torch.zeros(int(mask.sum()), len(data.class_names)), data.y[mask]):
            fault = "are all of one" if data.y.dim() == 1 else "agree on every label"
            raise OrreryError(
                f"{METRICS[metric].title} needs nodes of two classes, and this split's {role} nodes {fault}. "
                "Choose another metric or split."
            )


def _reported(metric: str, data: Data) -> dict[str, str]:
    return {"score": metric} | ({"accuracy": "accuracy"} if target_kind(data.y) == "classes" else {})
