"""Zhu et al.'s H2GCN."""

from typing import Unpack

import numpy as np
import torch
from scipy.sparse import triu
from torch import Tensor

from engine.backends.registry import make_backend
from engine.dynamics.graph import Graph
from engine.dynamics.neighbourhoods import links
from engine.dynamics.signed import SignedGraph
from engine.errors import OrreryError
from engine.models.gnn import GNN, Common, Layer
from engine.models.init import linear
from engine.models.per_graph import PerGraph
from engine.nn.prepared import PreparedGraph

MAX_PATHS = 100_000_000  # of two hops


class H2GCN(GNN):
    """A round joins the last one's means over the nodes just one, and just two, hops away. States hold all rounds."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        hop_weights: str = "mean",
        **common: Unpack[Common],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, **common)
        self.decoder = linear(hidden_channels * (2 ** (num_layers + 1) - 1), out_channels)
        self.hop_weights, self._far = hop_weights, PerGraph[PreparedGraph]()

    def begin(self, graph: PreparedGraph, encoded: Tensor) -> Tensor:
        return encoded.relu()

    def layers_on(self, graph: PreparedGraph, start: Tensor) -> Layer:
        far = self._far.get(graph.signed.graph, self._two_hops)

        def layer(number: int, rounds: Tensor, _: Tensor) -> Tensor:
            last = rounds[:, -start.shape[1] * 2**number :]
            return torch.cat([rounds, self._gather(graph, last), self._gather(far, last)], dim=1)

        return layer

    def decode(self, graph: PreparedGraph, states: Tensor) -> Tensor:
        return self.decoder(self.drop(graph, states))

    def _gather(self, hop: PreparedGraph, x: Tensor) -> Tensor:
        degree = hop.signed.graph.degree
        degree = degree.where(degree > 0, torch.inf)[:, None]
        if self.hop_weights == "mean":
            return hop.backend.sum_neighbours(hop.signed, x) / degree
        return hop.backend.sum_neighbours(hop.signed, x * degree.rsqrt()) * degree.rsqrt()

    def _two_hops(self, graph: Graph) -> PreparedGraph:
        near, dtype = links(graph), graph.weight.dtype
        if (paths := int((near.sum(axis=1) ** 2).sum())) > MAX_PATHS:
            raise OrreryError(f"This graph has {paths:,} paths of two hops, and H2GCN's limit is {MAX_PATHS:,}.")
        edges = torch.from_numpy(np.stack(triu(near @ near > near, k=1).nonzero())).to(graph.source)
        far = Graph.unweighted(graph.size, edges, dtype)
        return PreparedGraph(make_backend(self.backend, edges.device, dtype), SignedGraph(far, far.weight))
