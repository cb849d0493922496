"""The figures that describe a graph and its split."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from torch_geometric.data import Data
from torch_geometric.utils import to_scipy_sparse_matrix

from engine.analysis.grouping import Grouping
from engine.data.graphs import undirected_edges
from engine.data.spec import UNLABELLED
from engine.data.targets import TargetKind, is_labelled


@dataclass(frozen=True)
class GraphStatistics:
    nodes: int
    edges: int
    features: int
    grouping: Grouping
    components: int
    isolated: int
    unlabelled: int
    homophily: float | None  # the share of edges between labelled nodes that stay within a class
    adjusted_homophily: float | None  # 0 for edges that ignore the classes, whatever the classes' sizes
    class_counts: np.ndarray  # [4, groups]: training, validation, test, and labelled but in no split

    @property
    def class_names(self) -> list[str]:
        """Without classes, of the groups that stand for them."""
        return list(self.grouping.names)

    @property
    def target(self) -> TargetKind:
        return self.grouping.kind

    @property
    def outputs(self) -> int:
        return len(self.grouping.outputs)


def describe(data: Data) -> GraphStatistics:
    grouping, edges = Grouping.of(data.y.numpy(), data.class_names), undirected_edges(data).T.numpy()
    labels, masks = grouping.groups(data.y.numpy()), np.stack([data.train_mask, data.val_mask, data.test_mask])
    known, ends, groups = labels != UNLABELLED, labels[edges], len(grouping.names)
    return GraphStatistics(
        data.num_nodes,
        len(edges),
        data.num_features,
        grouping,
        connected_components(to_scipy_sparse_matrix(data.edge_index, num_nodes=data.num_nodes))[0],
        int((np.bincount(edges.ravel(), minlength=data.num_nodes) == 0).sum()),
        int((~is_labelled(data.y)).sum()),
        *(_homophily(ends[known[edges].all(axis=1)]) if grouping.kind == "classes" else (None, None)),
        np.stack([np.bincount(labels[mask & known], minlength=groups) for mask in (*masks, ~masks.any(axis=0))]),
    )


def _homophily(ends: np.ndarray) -> tuple[float | None, float | None]:
    if not len(ends):
        return None, None
    share = float((ends[:, 0] == ends[:, 1]).mean())
    by_chance = float(((np.bincount(ends.ravel()) / ends.size) ** 2).sum())
    return share, (share - by_chance) / (1 - by_chance) if by_chance < 1 else None
