"""Splits that are drawn from a seed. A split is three masks, [3, nodes]: training, validation and test."""

import numpy as np
from torch_geometric.data import Data

from engine.data.catalogue import UNLABELLED


def random_split(labels: np.ndarray, seed: int) -> np.ndarray:
    """60/20/20 within each class."""
    masks = np.zeros((3, len(labels)), dtype=bool)
    for nodes in _shuffled_classes(labels, np.random.RandomState(seed)):
        cuts = [round(0.6 * len(nodes)), round(0.8 * len(nodes))]
        for mask, part in zip(masks, np.split(nodes, cuts), strict=True):
            mask[part] = True
    return masks


def balanced_split(labels: np.ndarray, seed: int) -> np.ndarray:
    """GPRGNN's protocol: round(0.6 N / C) training nodes a class, round(0.2 N) for validation, the rest for test."""
    random = np.random.RandomState(seed)
    classes = _shuffled_classes(labels, random)
    labelled = sum(map(len, classes))
    quota, validation = round(0.6 * labelled / len(classes)), round(0.2 * labelled)
    rest = random.permutation(np.concatenate([nodes[quota:] for nodes in classes]))
    masks = np.zeros((3, len(labels)), dtype=bool)
    masks[0, np.concatenate([nodes[:quota] for nodes in classes])] = True
    masks[1, rest[:validation]] = True
    masks[2, rest[validation:]] = True
    return masks


def _shuffled_classes(labels: np.ndarray, random: np.random.RandomState) -> list[np.ndarray]:
    return [random.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels[labels != UNLABELLED])]


def split_warnings(data: Data) -> list[str]:
    """What a reader of results on this split should know."""
    present = set(data.y[data.train_mask].tolist())
    absent = [name for label, name in enumerate(data.class_names) if label not in present]
    return [f"This split has no training node of {', '.join(absent)}, so no model can learn it."] if absent else []
