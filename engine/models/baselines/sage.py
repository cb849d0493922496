"""Hamilton et al.'s GraphSAGE, with the mean of all neighbours."""

from typing import Unpack

from torch import Tensor, nn

from engine.models.stack import Stack, StackConv, Stacked
from engine.nn.prepared import PreparedGraph


class SAGELayer(StackConv):
    """HW + mean(H)V + b. Its linear map holds W and V side by side."""

    def gather(self, graph: PreparedGraph, h: Tensor) -> Tensor:
        (kept, sent), degree = h.chunk(2, dim=1), graph.backend.degree(graph.signed)[:, None]
        share = degree.reciprocal().where(degree > 0, 0)
        return (kept + self.bias).addcmul(share, graph.backend.sum_neighbours(graph.signed, sent))


class SAGE(Stack):
    def __init__(
        self, in_channels: int, hidden_channels: int, num_layers: int, out_channels: int, **common: Unpack[Stacked]
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, out_channels, copies=2, **common)
        maps = zip(self.linear_maps(self.widths), self.widths, strict=True)
        self.convs = nn.ModuleList(SAGELayer(lin, width, self.dropout) for lin, width in maps)
