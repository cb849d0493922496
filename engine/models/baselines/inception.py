"""The inception GCN of Rong et al.'s DropEdge paper."""

from typing import Unpack

import torch
from torch import Tensor, nn

from engine.models.gnn import GNN, Common, Layer
from engine.models.init import linear
from engine.nn.prepared import PreparedGraph


class IncepGCN(GNN):
    """GCN branches of every depth up to `num_layers`, which advance together. States hold their input and them all."""

    def __init__(
        self, in_channels: int, hidden_channels: int, num_layers: int, out_channels: int, **common: Unpack[Common]
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, **common)
        self.maps = nn.ModuleList(
            nn.ModuleList(linear(hidden_channels, hidden_channels) for _ in range(num_layers - number))
            for number in range(num_layers)
        )
        self.decoder = linear(hidden_channels * (num_layers + 1), out_channels)

    def begin(self, graph: PreparedGraph, encoded: Tensor) -> Tensor:
        return encoded.relu()

    def layers_on(self, graph: PreparedGraph, start: Tensor) -> Layer:
        def layer(number: int, h: Tensor, _: Tensor) -> Tensor:
            parts, maps = h.split(start.shape[1], dim=1), list(self.maps[number].children())
            growing = parts[number + 1 :] or [start] * len(maps)
            grown = (
                linear_map(graph.backend.propagate(graph.signed, self.drop(graph, x))).relu_()
                for linear_map, x in zip(maps, growing, strict=True)
            )
            return torch.cat([*parts[: number + 1], *grown], dim=1)

        return layer

    def decode(self, graph: PreparedGraph, states: Tensor) -> Tensor:
        return self.decoder(self.drop(graph, states))
