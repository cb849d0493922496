"""Train on a graph in parts, as Cluster-GCN does: each step takes a few clusters, and all the edges among them."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.index import index2ptr
from torch_geometric.loader import NodeLoader
from torch_geometric.sampler import BaseSampler, NodeSamplerInput, SamplerOutput

from engine.backends.registry import kernel_fault

CLUSTERS_A_PART = 16  # so that a part has several classes, and other neighbours in each epoch


def part_loader(graph: Data, batch_size: int) -> NodeLoader:
    """Each epoch gives every node once, in parts of at most `batch_size`. A part has its nodes' numbers in `n_id`.

    `graph` is on the CPU, with its edges sorted by their source.
    """
    sampler = _InducedSubgraph(graph)
    return NodeLoader(graph, sampler, batch_sampler=_Clusters(sampler.community_order(), batch_size))


class _InducedSubgraph(BaseSampler):
    """It costs as much as the part has edges, where PyG's `subgraph` reads those of the whole graph."""

    def __init__(self, graph: Data) -> None:
        self._starts, self._targets = index2ptr(graph.edge_index[0], graph.num_nodes), graph.edge_index[1]
        self._place = torch.full((graph.num_nodes,), -1)  # of each node in the part, while one is sampled

    def sample_from_nodes(self, index: NodeSamplerInput, **_: Any) -> SamplerOutput:
        nodes = index.node
        degree = self._starts[nodes + 1] - self._starts[nodes]
        source = torch.repeat_interleave(degree)
        edges = torch.arange(len(source)) + (self._starts[nodes] - degree.cumsum(0) + degree)[source]
        self._place[nodes] = torch.arange(len(nodes))
        target = self._place[self._targets[edges]]
        self._place[nodes] = -1
        inside = target >= 0
        return SamplerOutput(nodes, source[inside], target[inside], edges[inside], metadata=(index.input_id, None))

    def sample_from_edges(self, *_: Any, **__: Any) -> SamplerOutput:
        raise NotImplementedError("Only nodes have targets.")

    def community_order(self) -> Tensor:
        """The nodes, with those of one community side by side. Without the kernels, it is their own order."""
        if kernel_fault():
            return torch.arange(len(self._place))
        from engine.backends.numba.kernels.rows import Rows
        from engine.backends.numba.kernels.visiting import community_order

        targets = self._targets.int()
        return community_order(Rows(self._starts.int(), targets, targets))


class _Clusters:
    """Cuts an order of the nodes into clusters, and deals them out at random."""

    def __init__(self, order: Tensor, batch_size: int) -> None:
        self._size = math.ceil(len(order) / math.ceil(len(order) / batch_size))  # so that no last part is tiny
        self._clusters = order.split(max(self._size // CLUSTERS_A_PART, 1))
        self._parts = math.ceil(len(order) / self._size)

    def __len__(self) -> int:
        return self._parts

    def __iter__(self) -> Iterator[Tensor]:
        shuffled = torch.cat([self._clusters[number] for number in torch.randperm(len(self._clusters)).tolist()])
        return (part.sort().values for part in shuffled.split(self._size))
