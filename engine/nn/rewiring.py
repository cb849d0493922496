"""What the rewirings share: each changes one component at a time, and sees only its edges."""

from abc import ABC, abstractmethod
from copy import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import BaseTransform
from torch_geometric.utils import sort_edge_index

from engine.dynamics.neighbourhoods import components, links_of
from engine.errors import OrreryError
from engine.nn.edges import Edges

FEWEST_NODES = 4  # in a smaller component, no two nodes are more than two hops apart
MOST_STEPS = 2000  # in one component


class Changes(NamedTuple):
    """Each is [edges, 2]. Added nodes are numbered after the graph's own."""

    added: np.ndarray
    removed: np.ndarray


class Rewiring(BaseTransform, ABC):
    """A transform of an undirected graph. It never joins two components."""

    most_edges = 20_000_000

    def forward(self, data: Data) -> Data:
        Edges.of(data.num_nodes, data.edge_index, None).check_values()
        return changed(data, self.changes(data.edge_index.T.cpu().numpy(), data.num_nodes))

    def __repr__(self) -> str:
        """PyG's datasets tell one `pre_transform` from another by this."""
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in vars(self).items())})"

    def changes(self, edges: np.ndarray, size: int) -> Changes:
        """Components that are alike are worked out once."""
        matrix = links_of(edges[edges[:, 0] != edges[:, 1]], size)
        if (count := matrix.nnz // 2) > self.most_edges:
            raise OrreryError(
                f"{type(self).__name__} takes up to {self.most_edges:,} edges, and this graph has {count:,}."
            )
        found, known = [Changes(pairs([]), pairs([]))], dict[bytes, Changes]()
        for nodes in (nodes for nodes in components(matrix) if len(nodes) >= FEWEST_NODES):
            own = pairs(sorted((i, j) for i, j in zip(*matrix[nodes][:, nodes].nonzero(), strict=True) if i <= j))
            if (key := own.tobytes()) not in known:
                known[key] = self.of_component(own, len(nodes))
            numbers = np.append(nodes, size)  # the last is for an added node
            found.append(Changes(*(numbers[part] for part in known[key])))
            size += int((known[key].added == len(nodes)).any())
        return Changes(*map(np.concatenate, zip(*found, strict=True)))

    @abstractmethod
    def of_component(self, edges: np.ndarray, size: int) -> Changes:
        """For a connected graph, with each edge once. It may add the node `size`."""


def pairs(edges: object) -> np.ndarray:
    return np.array(edges, dtype=np.int64).reshape(-1, 2)


def steps_for(share: float, edges: np.ndarray) -> int:
    return min(round(share * len(edges)), MOST_STEPS)


def changed(data: Data, changes: Changes) -> Data:
    """A new edge has the median weight. All other attributes of new edges and nodes are zero."""
    if isinstance(data, Batch):
        raise OrreryError("Transform each graph before it is put in a Batch.")
    added, removed = (torch.cat([part, part.flip(1)]).T.to(data.edge_index) for part in map(torch.tensor, changes))
    size = max(data.num_nodes, int(changes.added.max(initial=0)) + 1)
    kept = ~torch.isin(data.edge_index[0] * size + data.edge_index[1], removed[0] * size + removed[1])
    edge_index = torch.cat([data.edge_index[:, kept], added], dim=1)
    result = copy(data)
    result.edge_index, order = sort_edge_index(edge_index, torch.arange(edge_index.shape[1]).to(added), size)
    for name, value in data.items():
        if not isinstance(value, Tensor) or name == "edge_index":
            continue
        if name.startswith("edge_"):
            fill = float(value.detach().median()) if name == "edge_weight" and len(value) else 0
            result[name] = _extended(value[kept], added.shape[1], fill)[order]
        elif value.shape[:1] == (data.num_nodes,):
            result[name] = _extended(value, size - data.num_nodes, 0)
    if "num_nodes" in data:
        result.num_nodes = size
    return result


def _extended(values: Tensor, count: int, fill: float) -> Tensor:
    return torch.cat([values, values.new_full((count, *values.shape[1:]), fill)]) if count else values
