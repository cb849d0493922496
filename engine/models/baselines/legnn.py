"""Yu et al.'s label-enhanced GCN."""

from dataclasses import replace
from typing import Unpack

import torch
from torch import Tensor, nn

from engine.dynamics.couplings import Attention
from engine.dynamics.graph import Graph
from engine.dynamics.signed import SignedGraph
from engine.models.baselines.gcn import GCNLayer
from engine.models.labels import Labels, LabelWiring
from engine.models.stack import Stack, Stacked
from engine.nn.prepared import PreparedGraph


class LabelNodes(LabelWiring):
    """As one added CN a class, but without the edges that repel."""

    def __init__(self, labels: Labels, channels: int) -> None:
        super().__init__(replace(labels, cns_per_class=1), channels)

    def with_label_nodes(self, graph: Graph) -> Graph:
        to_labels = torch.stack([self.train_index, self.cns[self.train_class]])
        edges = torch.cat([torch.stack([graph.source, graph.target]), to_labels], dim=1)
        weight = torch.cat([graph.weight, graph.weight.new_ones(len(self.train_index))])
        return Graph.weighted(graph.size + self.added, edges, weight)

    def signed_graph(self, graph: Graph, shown: Tensor) -> SignedGraph:
        own = graph.weight[: len(graph.weight) - len(shown)]
        return SignedGraph(graph, torch.cat([own, shown]) if self.training else graph.weight)


class SelfWeightLayer(GCNLayer):
    """Its linear map holds a second matrix, for the node itself."""

    def gather(self, graph: PreparedGraph, h: Tensor) -> Tensor:
        sent, kept = h.chunk(2, dim=1)
        return super().gather(graph, sent) + kept


class LEGNN(Stack):
    """A GCN on the graph and one more node for each class, which is joined to that class's shown training nodes."""

    wiring_type = LabelNodes

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        self_weight: bool = False,
        edge_attention: bool = False,
        **common: Unpack[Stacked],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, out_channels, copies=1 + self_weight, **common)
        maps = zip(self.linear_maps(self.widths), self.widths, strict=True)
        layer = SelfWeightLayer if self_weight else GCNLayer
        self.convs = nn.ModuleList(
            layer(lin, width, self.dropout, Attention(width) if edge_attention else None) for lin, width in maps
        )
