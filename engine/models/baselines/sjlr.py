"""Giraldo et al.'s stochastic Jost–Liu rewiring, on a GCN."""

from typing import Any, NamedTuple, Unpack

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from engine.dynamics.graph import Graph
from engine.dynamics.neighbourhoods import jost_liu_curvature, links, triangles
from engine.dynamics.signed import SignedGraph
from engine.models.baselines.gcn import GCN
from engine.models.per_graph import PerGraph
from engine.models.stack import Stacked
from engine.nn.prepared import PreparedGraph


class Candidates(NamedTuple):
    listed: Graph  # the graph's own edges, and then those that may be added, with the weight 0
    curvature: Tensor  # of each own edge, from 0 to 1
    gain: Tensor  # of each other one


class SJLR(GCN):
    """In training, each layer drops curved edges between unlike nodes, and adds edges that ease a bottleneck."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        edge_addition: float = 0.1,
        curvature_share: float = 0.5,
        **common: Unpack[Stacked],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, out_channels, **common)
        self.edge_addition, self.curvature_share = edge_addition, curvature_share
        self._candidates = PerGraph[Candidates]()

    def convolve(self, conv: Any, graph: PreparedGraph, h: Tensor) -> Tensor:
        h, candidates = conv.mapped(graph, h), self._candidates.get(graph.signed.graph, self.candidates)
        weight = self.rewired(candidates, h.detach()) if self.training else candidates.listed.weight
        return conv.gather(PreparedGraph(graph.backend, SignedGraph(candidates.listed, weight)), h)

    def candidates(self, graph: Graph) -> Candidates:
        own = torch.stack([graph.source, graph.target])
        wanted = round(self.edge_addition * own.shape[1])
        curvature, spare, gain = _survey(links(graph), own.T.cpu().numpy(), 2 * wanted)
        edges = torch.cat([own, torch.from_numpy(spare.T).to(own)], dim=1)
        listed = Graph.weighted(graph.size, edges, torch.cat([graph.weight, graph.weight.new_zeros(len(spare))]))
        return Candidates(listed, *(_spread(torch.from_numpy(x).to(graph.weight)) for x in (curvature, gain)))

    def rewired(self, candidates: Candidates, h: Tensor) -> Tensor:
        """The weights of the listed edges."""
        share, (listed, curvature, gain) = self.curvature_share, candidates
        of_own, of_spare = torch.sub(*listed.ends(h)).norm(dim=1).split([own := len(curvature), len(gain)])
        dropped = _draw(share * curvature + (1 - share) * _spread(of_own), round(self.edge_dropout * own))
        added = _draw(share * gain - (1 - share) * _spread(of_spare), min(round(self.edge_addition * own), len(gain)))
        return torch.cat([listed.weight[:own] * (1 - dropped), added])


def _survey(near: csr_array, edges: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges' curvatures; up to `count` new edges, each closing a triangle on a bottleneck; and what each gains."""
    degree, shared = near.sum(axis=1), triangles(near, edges)
    curvature = jost_liu_curvature(degree[edges], shared)
    worst, random = curvature.argsort(kind="stable")[:count], np.random.RandomState(0)
    side = random.randint(2, size=len(worst))
    kept, through = edges[worst, side], edges[worst, 1 - side]
    reached = near.indices[near.indptr[through] + (random.rand(len(worst)) * degree[through]).astype(int)]
    gain = jost_liu_curvature(np.column_stack([degree[kept] + 1, degree[through]]), shared[worst] + 1)
    spare, first = np.unique(np.sort(np.column_stack([kept, reached]), axis=1), axis=0, return_index=True)
    is_new = (spare[:, 0] != spare[:, 1]) & ~np.isin(spare @ [len(degree), 1], np.sort(edges) @ [len(degree), 1])
    return curvature, spare[is_new], (gain - curvature[worst])[first[is_new]]


def _spread(values: Tensor) -> Tensor:
    """From 0 to 1."""
    return (values - values.min()) / (values.max() - values.min()).clamp_min(1e-12) if len(values) else values


def _draw(scores: Tensor, count: int) -> Tensor:
    """1 for each of `count` entries, drawn without replacement by the softmax of their scores."""
    keys = scores - torch.empty_like(scores).exponential_().log()
    return torch.zeros_like(scores).index_fill(0, keys.topk(count, sorted=False).indices, 1)
