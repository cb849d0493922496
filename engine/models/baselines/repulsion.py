"""Gao et al.'s Repulsion-GNN, on a GCN. It is built from their abstract, which is all of the paper that is open."""

from dataclasses import replace
from typing import Any, Unpack

import torch
from torch import Tensor

from engine.models.baselines.gcn import GCN
from engine.models.stack import Stacked
from engine.nn.marks import listening
from engine.nn.prepared import PreparedGraph


class RepulsionGNN(GCN):
    """A first pass with no edges is the base classifier. A hyper node is the mean of one predicted class.

    In the second pass, each node also gains γ times its mean offset from the hyper nodes that are not its own.
    """

    uses_graph_statistics = True

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        *,
        hyper_repulsion: float = 0.5,
        **common: Unpack[Stacked],
    ) -> None:
        super().__init__(in_channels, hidden_channels, num_layers, out_channels, **common)
        self.hyper_repulsion = hyper_repulsion

    def run(self, graph: PreparedGraph, x: Tensor) -> Tensor:
        was_training = self.training
        self.eval()
        try:
            with torch.no_grad(), listening(None):
                logits = super().run(replace(graph, shared={}), x)
        finally:
            self.train(was_training)
        # [nodes, classes], 1 where a node belongs
        groups = torch.zeros_like(logits).scatter_(1, logits.argmax(dim=1, keepdim=True), 1)
        return super().run(replace(graph, shared={"groups": groups}), x)

    def convolve(self, conv: Any, graph: PreparedGraph, h: Tensor) -> Tensor:
        h = conv.mapped(graph, h)
        if (groups := graph.shared.get("groups")) is None:
            return h + conv.bias
        sizes = groups.sum(dim=0)
        hyper_nodes, others = groups.T @ h / sizes.clamp_min(1)[:, None], (1 - groups) * (sizes > 0)
        shares = others / others.sum(dim=1, keepdim=True).clamp_min(1)
        repulsion = shares.sum(dim=1, keepdim=True) * h - shares @ hyper_nodes
        return graph.backend.propagate(graph.signed, h).add(repulsion, alpha=self.hyper_repulsion) + conv.bias
