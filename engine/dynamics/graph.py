"""The discrete gradient, average and divergence."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch_geometric.data import Data


@dataclass(frozen=True, eq=False)
class Graph:
    """Edges e = (i, j), each stored once, with weights w. With s = 1/√(degree + 1):

        (Gx)_e = √w (s_i x_i − s_j x_j)        (Ax)_e = √w (s_i x_i + s_j x_j) / 2

    Then GᵀG = I − P, with P the propagation matrix of GCN, and any update u − hGᵀF conserves Σ u_i / s_i.
    Node values are [nodes, channels] and edge values [edges, channels].

    >>> path = Graph.unweighted(3, torch.tensor([[0, 1], [1, 2]]))
    >>> path.gradient(1 / path.scale).abs().max() < 1e-6
    tensor(True)
    """

    source: Tensor
    target: Tensor
    weight: Tensor
    degree: Tensor

    @classmethod
    def weighted(cls, size: int, edges: Tensor, weight: Tensor) -> "Graph":
        source, target = edges.contiguous()
        return cls(source, target, weight, _summed(weight.repeat(2), edges.flatten(), size))

    @classmethod
    def unweighted(cls, size: int, edges: Tensor, dtype: torch.dtype = torch.float32) -> "Graph":
        return cls.weighted(size, edges, torch.ones(edges.shape[1], dtype=dtype, device=edges.device))

    @property
    def size(self) -> int:
        return self.degree.shape[0]

    @cached_property
    def scale(self) -> Tensor:
        """s, as [nodes, 1]."""
        return (self.degree + 1).rsqrt()[:, None]

    @cached_property
    def root_weight(self) -> Tensor:
        """√w, as [edges, 1]."""
        return self.weight.sqrt()[:, None]

    def gradient(self, x: Tensor) -> Tensor:
        """Gx."""
        at_source, at_target = self.ends(self.scale * x)
        return self.root_weight * (at_source - at_target)

    def average(self, x: Tensor) -> Tensor:
        """Ax."""
        at_source, at_target = self.ends(self.scale * x)
        return self.root_weight / 2 * (at_source + at_target)

    def divergence(self, flux: Tensor) -> Tensor:
        """GᵀF: what leaves each node, for a flux that is positive from source to target."""
        flux = self.root_weight * flux
        return self.scale * (self.collect(flux, self.source) - self.collect(flux, self.target))

    def ends(self, x: Tensor) -> tuple[Tensor, Tensor]:
        # Unlike x[index], index_select has a backward pass that repeats exactly on the CPU.
        return x.index_select(0, self.source), x.index_select(0, self.target)

    def collect(self, values: Tensor, nodes: Tensor) -> Tensor:
        """Sum each edge's value into one of its ends."""
        return _summed(values, nodes, self.size)

    def with_isolated_nodes(self, count: int) -> "Graph":
        return replace(self, degree=torch.cat([self.degree, self.degree.new_zeros(count)])) if count else self

    def flipped(self, flip: Tensor) -> "Graph":
        """The same graph, with the edges where `flip` is true stored the other way round."""
        source, target = torch.where(flip, self.target, self.source), torch.where(flip, self.source, self.target)
        return replace(self, source=source, target=target)

    def doubled(self) -> "Graph":
        """Each edge followed by its reverse, with the degrees unchanged: the storage that PyG uses."""
        pairs = torch.stack([self.source, self.target], dim=1)
        return Graph(pairs.flatten(), pairs.flip(1).flatten(), self.weight.repeat_interleave(2), self.degree)


def _summed(values: Tensor, nodes: Tensor, size: int) -> Tensor:
    zeros = values.new_zeros(size, *values.shape[1:])
    if values.is_cuda and values.dim() == 1:  # this sorts, where index_add's atomics would change a degree's last bit
        return zeros.index_put((nodes,), values, accumulate=True)
    return zeros.index_add(0, nodes, values)


def graph_of(data: Data, dtype: torch.dtype) -> Graph:
    """Each edge once, from a graph that stores both of its directions."""
    once = data.edge_index[0] < data.edge_index[1]
    weight = torch.ones(int(once.sum())) if data.edge_weight is None else data.edge_weight[once]
    return Graph.weighted(data.num_nodes, data.edge_index[:, once], weight.to(dtype))
