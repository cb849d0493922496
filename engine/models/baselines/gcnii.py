"""Chen et al.'s GCNII, and GCNII*, which gives the first states weights of their own."""

from typing import Any, Unpack

import torch
from torch import Tensor, nn
from torch_geometric.nn import GCN2Conv

from engine.models.gnn import GNN, Common, Layer
from engine.models.init import linear
from engine.nn.prepared import PreparedGraph


class GCNIILayer(GCN2Conv):
    """PyG's layer, on a prepared graph. The identity and α go into the small matrices, which saves passes."""

    def forward(self, x: Tensor, first: Tensor, graph: PreparedGraph) -> Tensor:
        spread = graph.backend.propagate(graph.signed, x)
        identity = torch.eye(self.channels, dtype=first.dtype, device=first.device)
        of_spread = identity.lerp(self.weight1, self.beta)
        if self.weight2 is None:
            return spread.lerp(first, self.alpha) @ of_spread
        return (spread @ ((1 - self.alpha) * of_spread)).addmm_(
            first, self.alpha * identity.lerp(self.weight2, self.beta)
        )


class GCNII(GNN):
    """H⁺ = ReLU(((1 − α)ÂH + αH⁰)((1 − β)I + βW)), where α is `restart` and β = log(1 + `mixing`/l)."""

    channels_aligned = True
    shared_weights = True

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        restart: float = 0.1,
        mixing: float = 0.5,
        layer_decay: float = 0.01,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, **common)
        self.convs = nn.ModuleList(
            GCNIILayer(hidden_channels, restart, mixing, number + 1, self.shared_weights, normalize=False)
            for number in range(num_layers)
        )
        self.decoder, self.layer_decay = linear(hidden_channels, out_channels), layer_decay

    def begin(self, graph: PreparedGraph, encoded: Tensor) -> Tensor:
        return encoded.relu()

    def layers_on(self, graph: PreparedGraph, start: Tensor) -> Layer:
        convs = list(self.convs)
        return lambda number, h, _: convs[number](self.drop(graph, h), start, graph).relu_()

    def decode(self, graph: PreparedGraph, states: Tensor) -> Tensor:
        return self.decoder(self.drop(graph, states))

    def parameter_groups(self) -> list[dict[str, Any]]:
        return self.groups_with((self.convs.parameters(), {"weight_decay": self.layer_decay}))


class GCNIIStar(GCNII):
    shared_weights = False
