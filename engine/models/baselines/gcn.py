"""Kipf and Welling's graph convolution, Veličković et al.'s attention, and the MLP that a graph must beat."""

from typing import Unpack

from torch import Tensor, nn
from torch.nn.functional import elu

from engine.dynamics.couplings import Attention
from engine.models.stack import Stack, StackConv, Stacked
from engine.nn.prepared import PreparedGraph


class GCNLayer(StackConv):
    """ÂHW + b. With `attention`, that stands in place of Â."""

    def __init__(
        self, lin: nn.Linear | None, out_channels: int, dropout: float, attention: Attention | None = None
    ) -> None:
        super().__init__(lin, out_channels, dropout)
        self.attention = attention

    def gather(self, graph: PreparedGraph, h: Tensor) -> Tensor:
        if self.attention is None:
            return graph.backend.propagate(graph.signed, h) + self.bias
        return self.attention(graph.backend, graph.signed, h) + self.bias


class GCN(Stack):
    """H⁺ = ReLU(ÂHW + b)."""

    def __init__(
        self, in_channels: int, hidden_channels: int, num_layers: int, out_channels: int, **common: Unpack[Stacked]
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, out_channels, **common)
        maps = zip(self.linear_maps(self.widths), self.widths, strict=True)
        self.convs = nn.ModuleList(GCNLayer(lin, width, self.dropout) for lin, width in maps)

    def activate(self, h: Tensor) -> Tensor:
        return h.relu() if self.remedied else h.relu_()  # a norm may need its output for its gradient


class GAT(GCN):
    """A GCN with attention in place of Â, and ELU. Hidden layers concatenate their heads; the last has one."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        heads: int = 1,
        **common: Unpack[Stacked],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, out_channels, **common)
        for number, (conv, width) in enumerate(zip(self.convs, self.widths, strict=True), start=1):
            conv.attention = Attention(width, heads if number < num_layers else 1)

    def activate(self, h: Tensor) -> Tensor:
        return elu(h)


class MLP(Stack):
    """H⁺ = ReLU(HW + b), which ignores the edges."""

    def __init__(
        self, in_channels: int, hidden_channels: int, num_layers: int, out_channels: int, **common: Unpack[Stacked]
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, out_channels, encoder_bias=True, **common)
        self.convs = nn.ModuleList(lin or nn.Identity() for lin in self.linear_maps(self.widths, bias=True))

    def convolve(self, conv: nn.Module, graph: PreparedGraph, h: Tensor) -> Tensor:
        return h if isinstance(conv, nn.Identity) else conv(self.drop(graph, h))
