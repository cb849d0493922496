"""Predict, and then propagate the logits: Gasteiger et al.'s APPNP, and Chien et al.'s GPRGNN."""

from typing import Any, Unpack

import torch
from torch import Tensor, nn

from engine.models.gnn import GNN, Common, Layer
from engine.models.init import linear
from engine.nn.prepared import PreparedGraph


class APPNP(GNN):
    """Z⁺ = (1 − α)ÂZ + αZ⁰, where Z⁰ = MLP(X). PyG's layer takes all its steps in one call, and so hides them."""

    channels_aligned = True

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        restart: float = 0.1,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, state_channels=out_channels, **common)
        self.predictor, self.restart = linear(hidden_channels, out_channels), restart

    def begin(self, graph: PreparedGraph, encoded: Tensor) -> Tensor:
        return self.predictor(self.drop(graph, encoded, rectify=True))

    def layers_on(self, graph: PreparedGraph, start: Tensor) -> Layer:
        return lambda _, z, __: graph.backend.propagate(graph.signed, z).lerp(start, self.restart)


class GPRGNN(APPNP):
    """Σ γ_k Âᵏ Z⁰ by Horner's rule, so each layer's states are a partial sum. γ starts as APPNP's."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        restart: float = 0.1,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, out_channels, restart=restart, **common)
        remaining = (1 - restart) ** torch.arange(num_layers + 1.0)
        self.gamma = nn.Parameter(torch.cat([restart * remaining[:-1], remaining[-1:]]))

    def begin(self, graph: PreparedGraph, encoded: Tensor) -> Tensor:
        return self.drop(graph, super().begin(graph, encoded))

    def layers_on(self, graph: PreparedGraph, start: Tensor) -> Layer:
        highest, *lower = self.gamma.flip(0).unbind()

        def layer(number: int, z: Tensor, _: Tensor) -> Tensor:
            return graph.backend.propagate(graph.signed, z if number else highest * z) + lower[number] * start

        return layer

    def parameter_groups(self) -> list[dict[str, Any]]:
        return self.groups_with(([self.gamma], {"weight_decay": 0.0}))
