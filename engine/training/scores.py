"""Accuracies of predictions, and of the guess that needs no model."""

from torch import Tensor
from torch_geometric.data import Data


def accuracy(predicted: Tensor, data: Data, mask: Tensor) -> float:
    return int((predicted[mask] == data.y[mask]).sum()) / int(mask.sum())


def majority_accuracy(data: Data) -> float:
    """The test accuracy of always naming the commonest class.

    Validation labels count too, because the training labels of a balanced split tie.
    """
    commonest = data.y[data.train_mask | data.val_mask].bincount().argmax()
    return accuracy(commonest.expand_as(data.y), data, data.test_mask)
