"""Xu et al.'s graph isomorphism network."""

from typing import Unpack

from torch import Tensor, nn
from torch_geometric.nn import GINConv

from engine.models.init import linear
from engine.models.stack import Stack, Stacked
from engine.nn.prepared import PreparedGraph


class GINLayer(GINConv):
    """PyG's layer, on a prepared graph."""

    def propagate(self, edge_index: PreparedGraph, x: tuple[Tensor, Tensor], size: None) -> Tensor:
        return edge_index.backend.sum_neighbours(edge_index.signed, x[0])


class GIN(Stack):
    """H⁺ = ReLU(MLP((1 + ε)H + AH)), with ε learned."""

    def __init__(
        self, in_channels: int, hidden_channels: int, num_layers: int, out_channels: int, **common: Unpack[Stacked]
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, out_channels, square_encoder=True, **common)
        hidden = hidden_channels
        self.convs = nn.ModuleList(
            GINLayer(nn.Sequential(linear(hidden, hidden), nn.ReLU(), linear(hidden, width)), train_eps=True)
            for width in self.widths
        )
        for place in (0, 2):
            self.near_identity(conv.get_submodule(f"nn.{place}") for conv in self.convs)

    def convolve(self, conv: nn.Module, graph: PreparedGraph, h: Tensor) -> Tensor:
        return conv(self.drop(graph, h), graph)
