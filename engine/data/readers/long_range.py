"""Many copies of one small graph, in each of which node 0 has a label that only a distant node can tell it.

Stored runs rebuild these graphs, so each must come out the same for ever.
"""

import numpy as np
import torch
from torch_geometric.data import Data

from engine.data.graphs import make_graph
from engine.data.spec import UNLABELLED

CLASSES, KEYS = 4, 2
COPIES, MOST_NODES = 400, 60_000  # there are fewer copies of a tree that is very deep
COPIES_A_ROW = 3  # in a drawing


def ring(distance: int) -> Data:
    """Node 0 must name the class of the node opposite. The nodes between hold random classes, in other features."""
    size, random = 2 * distance, np.random.RandomState(0)
    labels = np.arange(COPIES) % CLASSES
    feature = CLASSES + random.randint(CLASSES, size=(COPIES, size))
    feature[:, distance], feature[:, 0] = labels, 2 * CLASSES
    nodes = np.arange(size)
    angles = np.pi * nodes / distance
    places = np.column_stack([np.sin(angles), np.cos(angles)]) / 2
    return _copies(np.eye(2 * CLASSES + 1)[feature], np.column_stack([nodes, (nodes + 1) % size]), labels, places)


def tree(distance: int) -> Data:
    """Every leaf has a class, and two have a key. The root holds one of those keys, and must name that leaf's class.

    A leaf's feature is its pair of key and class. Naming either keyed leaf's class, blind to the key, scores 62.5%.
    """
    size, leaves, random = 2 ** (distance + 1) - 1, 2**distance, np.random.RandomState(0)
    labels = np.arange(min(COPIES, MOST_NODES // size)) % CLASSES
    of_leaves = (KEYS + 1) * CLASSES  # the features that leaves use; the key KEYS is "none"
    features = np.zeros((len(labels), size, of_leaves + KEYS))
    for x, label in zip(features, labels, strict=True):
        keys, classes = np.minimum(random.permutation(leaves), KEYS), random.randint(CLASSES, size=leaves)
        wanted = random.randint(KEYS)
        classes[keys == wanted] = label
        x[np.arange(size - leaves, size), keys * CLASSES + classes] = 1
        x[0, of_leaves + wanted] = 1
    levels = np.repeat(np.arange(distance + 1), 2 ** np.arange(distance + 1))
    nodes = np.arange(size)
    places = np.column_stack([(nodes + 1.5) / 2**levels - 1.5, 0.5 - levels / distance])
    return _copies(features, np.column_stack([(nodes[1:] - 1) // 2, nodes[1:]]), labels, places)


def _copies(features: np.ndarray, edges: np.ndarray, labels: np.ndarray, places: np.ndarray) -> Data:
    """`features` is [copies, nodes, width]. `edges` and `places`, within a unit square, are those of one copy."""
    copies, size, width = features.shape
    y = np.full((copies, size), UNLABELLED)
    y[:, 0] = labels
    graph = make_graph(features.reshape(-1, width), edges + size * np.arange(copies)[:, None, None], y.ravel())
    rows, columns = np.divmod(np.arange(copies), COPIES_A_ROW)
    corners = 1.2 * np.column_stack([columns, -rows])
    graph.pos = torch.from_numpy((corners[:, None] + places).reshape(-1, 2)).float()
    graph.copy_size = size
    return graph
