"""UYGCN and UYGAT, the models of the collapsing nodes paper."""

import torch
from torch import Tensor, nn

from engine.dynamics.potentials import POTENTIALS
from engine.dynamics.signed import SignedGraph
from engine.models.gat import Attention
from engine.models.inputs import Inputs
from engine.models.network import Network, Watch, layer_widths, linear
from engine.options import Settings


def build(settings: Settings, inputs: Inputs) -> Network:
    return (Flow if settings["form"] == "flow" else Layers)(settings, inputs)


class Layers(Network):
    """Eqs. 12 to 14: H⁺ = ReLU(Â_c H W_in) W_out. The encoder is the first W_in."""

    def __init__(self, settings: Settings, inputs: Inputs) -> None:
        hidden, widths = settings["hidden"], layer_widths(settings, inputs)
        super().__init__(settings, inputs, hidden)
        self.maps_in = nn.ModuleList(linear(hidden, hidden) for _ in widths[1:])
        self.couplings = nn.ModuleList(_coupling(settings) for _ in widths)
        self.maps_out = nn.ModuleList(linear(hidden, width) for width in widths)

    def evolve(self, encoded: Tensor, signed: SignedGraph, watch: Watch) -> Tensor:
        watch(h := self.wiring.extend(encoded))
        for layer, (coupling, map_out) in enumerate(zip(self.couplings, self.maps_out, strict=True)):
            if layer:
                h = self.maps_in[layer - 1](h)
            watch(h := map_out(self.drop(coupling(signed, h).relu())))
        return h


class Flow(Network):
    """Eqs. 9 and 10: an Euler step of du/dt = −Lu, and then the potential, solved exactly."""

    one_basis = True

    def __init__(self, settings: Settings, inputs: Inputs) -> None:
        super().__init__(settings, inputs, settings["hidden"])
        self.coupling = _coupling(settings)
        self.decoder = linear(settings["hidden"], inputs.classes)

    def evolve(self, encoded: Tensor, signed: SignedGraph, watch: Watch) -> Tensor:
        h, delta, potential = self.settings["step"], self.settings["delta"], POTENTIALS[self.settings["potential"]]
        watch(u := self.wiring.extend(self.drop(encoded.relu())))
        for _ in range(self.settings["layers"]):
            u = u - h * self.laplacian(signed, u)
            watch(u := potential(u, delta, h) if delta else u)
        return self.decoder(self.drop(u))

    def laplacian(self, signed: SignedGraph, u: Tensor) -> Tensor:
        """u − Â_c u with absolute degrees, or Σ_j â_ij (u_i − u_j) with signed ones."""
        if self.settings["laplacian"] == "absolute":
            return u - self.coupling(signed, u)
        return self.coupling(signed, u, torch.ones_like(u[:, :1])) * u - self.coupling(signed, u)


class _Convolution(nn.Module):
    """Â_c, called like `Attention`."""

    def forward(self, signed: SignedGraph, h: Tensor, values: Tensor | None = None) -> Tensor:
        return signed.propagate(h if values is None else values)


def _coupling(settings: Settings) -> nn.Module:
    if "attention" in settings:
        return Attention(settings["hidden"], product=settings["attention"] == "product")
    return _Convolution()
