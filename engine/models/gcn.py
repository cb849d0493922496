"""Kipf and Welling's graph convolution."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from engine.dynamics.signed import SignedGraph
from engine.models.inputs import Inputs
from engine.models.network import Network, Watch, layer_widths, linear
from engine.options import Settings


class GCN(Network):
    """H⁺ = ReLU(ÂHW + b). The encoder is the first layer's W, and the last layer has no ReLU."""

    def __init__(self, settings: Settings, inputs: Inputs) -> None:
        widths = layer_widths(settings, inputs)
        super().__init__(settings, inputs, widths[0], encoder_bias=False)
        self.maps = nn.ModuleList(linear(*pair, bias=False) for pair in pairwise(widths))
        self.biases = nn.ParameterList(torch.zeros(width) for width in widths)

    def evolve(self, encoded: Tensor, signed: SignedGraph, watch: Watch) -> Tensor:
        watch(h := self.wiring.extend(encoded))
        for layer, bias in enumerate(self.biases):
            h = self.aggregate(layer, signed, h) + bias
            if layer < len(self.maps):
                watch(h := self.activate(h))
                h = self.maps[layer](self.drop(h))
        watch(h)
        return h

    def aggregate(self, layer: int, signed: SignedGraph, h: Tensor) -> Tensor:
        return signed.propagate(h)

    def activate(self, h: Tensor) -> Tensor:
        return h.relu()
