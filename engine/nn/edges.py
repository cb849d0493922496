"""From PyG's edges to the graph that the dynamics take. The kernels check no index, so all are checked here."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.utils import is_sparse, to_edge_index

from engine.dynamics.graph import Graph
from engine.dynamics.signed import SignedGraph
from engine.errors import OrreryError


class Edges(NamedTuple):
    """As the user gave them."""

    size: int
    edge_index: Tensor
    edge_weight: Tensor | None

    @classmethod
    def of(cls, size: int, edge_index: Tensor, edge_weight: Tensor | None) -> "Edges":
        """`edge_index` may also be a sparse adjacency matrix, whose values are the weights."""
        if is_sparse(edge_index):
            if edge_weight is not None:
                raise OrreryError("A sparse adjacency matrix holds its own weights, so edge_weight must be None.")
            edge_index, edge_weight = to_edge_index(edge_index)
        if isinstance(edge_index, EdgeIndex):
            edge_index = edge_index.as_tensor()
        is_index = isinstance(edge_index, Tensor) and edge_index.dtype in (torch.int64, torch.int32)
        if not is_index or edge_index.dim() != 2 or len(edge_index) != 2:
            raise OrreryError(f"edge_index must be integers of the shape [2, edges], not {described(edge_index)}.")
        wanted = edge_index.shape[1:]
        if edge_weight is not None and not (isinstance(edge_weight, Tensor) and edge_weight.shape == wanted):
            raise OrreryError(f"edge_weight must have the shape {list(wanted)}, not {described(edge_weight)}.")
        return cls(size, edge_index, edge_weight)

    @property
    def is_trained(self) -> bool:
        return self.edge_weight is not None and self.edge_weight.requires_grad

    def snapshot(self) -> "Edges":
        """A copy that no later edit reaches."""
        weight = None if self.edge_weight is None else self.edge_weight.detach().clone()
        return Edges(self.size, self.edge_index.clone(), weight)

    def equals(self, other: "Edges") -> bool:
        """By value, because an edit through NumPy or `.data` leaves no mark on a tensor."""
        return self is other or (
            self.size == other.size
            and _equal(self.edge_index, other.edge_index)
            and _equal(self.edge_weight, other.edge_weight)
        )

    def signed_graph(self, dtype: torch.dtype, device: torch.device) -> SignedGraph:
        """Undirected, without self-loops or edges of weight 0. An edge that is listed again keeps its largest weight.

        Its `graph` has the absolute weights. If none is negative, the two share one tensor of weights.
        """
        self.check_values()
        first, second = self.edge_index.to(device, torch.int64)
        wide = torch.promote_types(dtype, torch.float32)  # half precision could not count a hub's edges
        weight = torch.ones_like(first, dtype=wide) if self.edge_weight is None else self.edge_weight.to(device, wide)
        kept = (first != second) & (weight != 0)
        pairs, places = (first.minimum(second) * self.size + first.maximum(second))[kept].unique(return_inverse=True)
        weight = weight.new_zeros(len(pairs)).scatter_reduce(0, places, weight[kept], "amax", include_self=False)
        graph = Graph.weighted(self.size, torch.stack([pairs // self.size, pairs % self.size]), weight.abs())
        graph = Graph(graph.source, graph.target, graph.weight.to(dtype), graph.degree.to(dtype))
        return SignedGraph(graph, weight.to(dtype) if (weight < 0).any() else graph.weight)

    def check_values(self) -> None:
        for node in self.edge_index.aminmax() if self.edge_index.numel() else ():
            if not 0 <= node < self.size:
                raise OrreryError(f"edge_index names node {int(node)}, but there are {self.size} nodes, from 0.")
        if self.edge_weight is not None and not self.edge_weight.isfinite().all():
            raise OrreryError("edge_weight holds NaN or an infinite value.")


def described(value: object) -> str:
    """For an error message."""
    return f"{value.dtype} of the shape {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__


def _equal(first: Tensor | None, second: Tensor | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.device == second.device and first.dtype == second.dtype and torch.equal(first, second)
