"""The baseline that ignores the edges."""

from itertools import pairwise

from torch import Tensor, nn

from engine.dynamics.signed import SignedGraph
from engine.models.inputs import Inputs
from engine.models.network import Network, Watch, layer_widths, linear
from engine.options import Settings


class MLP(Network):
    """H⁺ = ReLU(HW + b). The encoder is the first layer's linear map, and the last layer has no ReLU."""

    def __init__(self, settings: Settings, inputs: Inputs) -> None:
        widths = layer_widths(settings, inputs)
        super().__init__(settings, inputs, widths[0])
        self.maps = nn.ModuleList(linear(*pair) for pair in pairwise(widths))

    def evolve(self, encoded: Tensor, signed: SignedGraph, watch: Watch) -> Tensor:
        watch(h := encoded)
        for linear_map in self.maps:
            watch(h := h.relu())
            h = linear_map(self.drop(h))
        watch(h)
        return h
