"""Two flows that came before the papers' own: Chamberlain et al.'s GRAND, and Wang et al.'s ACMP."""

from typing import Unpack

import torch
from torch import Tensor, nn

from engine.dynamics.couplings import Attention
from engine.models.gnn import GNN, Common, Layer
from engine.models.init import linear
from engine.nn.prepared import PreparedGraph


class _Flow(GNN):
    """Their authors solve these with adaptive steps. Here they take Euler steps, so that depth is a setting."""

    channels_aligned = True
    decoder: nn.Linear

    def decode(self, graph: PreparedGraph, states: Tensor) -> Tensor:
        return self.decoder(self.drop(graph, states, rectify=True))


class GRAND(_Flow):
    """du/dt = σ(a)(Au − u) + b u₀, where A is the attention among the first states."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        step: float = 0.3,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, **common)
        self.step, self.decoder = step, linear(hidden_channels, out_channels)
        self.attention = Attention(hidden_channels)
        self.rate, self.source = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(()))

    def layers_on(self, graph: PreparedGraph, start: Tensor) -> Layer:
        attend = self.attention.scored(graph.backend, graph.signed, start)
        share, inflow = self.step * self.rate.sigmoid(), self.step * self.source * start
        return lambda _, u, __: u.lerp(attend(u), share) + inflow


class ACMP(_Flow):
    """du_i/dt = α ⊙ Σ_j (â_ij − β)(u_j − u_i) + δ ⊙ u_i(1 − u_i²) + b u_i(0). The well is solved exactly.

    With `edge_attention`, â is the attention among the first states.
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        step: float = 0.3,
        repulsion: float = 0.0,
        well_start: float = -2.0,
        source_term: bool = False,
        edge_attention: bool = False,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, **common)
        self.step, self.repulsion, self.decoder = step, repulsion, linear(hidden_channels, out_channels)
        self.coupling = nn.Parameter(torch.zeros(hidden_channels))
        self.well = nn.Parameter(torch.full((hidden_channels,), float(well_start)))
        self.source = nn.Parameter(torch.zeros(())) if source_term else None
        self.attention = Attention(hidden_channels) if edge_attention else None

    def layers_on(self, graph: PreparedGraph, start: Tensor) -> Layer:
        h, beta, backend, signed = self.step, self.repulsion, graph.backend, graph.signed
        attend = self.attention and self.attention.scored(backend, signed, start)
        inflow = None if self.source is None else h * self.source * start

        def gather(x: Tensor) -> Tensor:
            attracted = attend(x) if attend else backend.propagate(signed, x)
            return attracted - beta * backend.sum_neighbours(signed, x) if beta else attracted

        own, share = gather(torch.ones_like(start[:, :1])), h * self.coupling.sigmoid()
        decay = (-2 * h * self.well.sigmoid()).clamp_min(-40).exp()

        def layer(_: int, u: Tensor, __: Tensor) -> Tensor:
            u = u.addcmul(share, gather(u).addcmul(own, u, value=-1))
            u = u if inflow is None else u + inflow
            return u * decay.addcmul(u * u, 1 - decay).rsqrt()

        return layer
