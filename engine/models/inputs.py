"""All that a network may see. Validation and test labels are not in it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data

from engine.dynamics.graph import Graph


@dataclass(frozen=True, eq=False)
class Inputs:
    features: Tensor
    graph: Graph
    train_nodes: Tensor
    train_labels: Tensor
    classes: int

    @classmethod
    def of(cls, data: Data, normalized: bool, device: torch.device | str = "cpu") -> "Inputs":
        """The features' dtype is kept."""
        features = (normalize(data.x, p=1, dim=1) if normalized else data.x).to(device)
        graph = graph_of(data, features.dtype, device)
        train_nodes = data.train_mask.nonzero().flatten()
        return cls(features, graph, train_nodes.to(device), data.y[train_nodes].to(device), len(data.class_names))


def graph_of(data: Data, dtype: torch.dtype, device: torch.device | str = "cpu") -> Graph:
    """Each edge once, from a graph that stores both of its directions."""
    once = data.edge_index[0] < data.edge_index[1]
    weight = torch.ones(int(once.sum())) if data.edge_weight is None else data.edge_weight[once]
    return Graph.weighted(data.num_nodes, data.edge_index[:, once].to(device), weight.to(device, dtype))
