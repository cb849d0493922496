"""What all the layers share: PyG's calling convention, `cached`, and the checks of their input."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from engine.dynamics.backend import Backend
from engine.dynamics.signed import SignedGraph
from engine.errors import OrreryError
from engine.nn import checks
from engine.nn.edges import Edges, described
from engine.nn.prepared import Prepared, prepare


class GraphLayer(MessagePassing):
    """A MessagePassing, so that whatever looks for PyG's layers finds it. It never calls `propagate`."""

    takes_negative_weights = False

    def __init__(self, channels: int, cached: bool, backend: str) -> None:
        super().__init__()
        self.channels, self.cached = checks.count("channels", channels), cached
        self.backend = checks.choice("backend", backend, ("auto", "reference"))
        self._cached_edge_index: Edges | None = None  # under PyG's name, which other code clears
        self._prepared: Prepared | None = None

    def reset_parameters(self) -> None:
        """Draw the first weights again, and forget a cached graph."""
        self._cached_edge_index = self._prepared = None
        for part in self.children():
            if hasattr(part, "reset_parameters"):
                part.reset_parameters()

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """The next states, from x of the shape [nodes, channels]."""
        return self._call(edge_index, edge_weight, x)

    def _advance(self, backend: Backend, signed: SignedGraph, x: Tensor, /) -> Tensor:
        raise NotImplementedError

    @torch.compiler.disable  # the kernels are compiled already, and a graph's preparation depends on its values
    def _call(self, edge_index: Tensor, edge_weight: Tensor | None, *states: Tensor) -> Tensor:
        x = states[0]
        if not (isinstance(x, Tensor) and x.is_floating_point() and x.shape[1:] == (self.channels,)):
            raise OrreryError(f"{self} takes floats of the shape [nodes, {self.channels}], not {described(x)}.")
        if x.layout != torch.strided:
            raise OrreryError(f"{self} takes dense features. Put a linear layer before it, or call x.to_dense().")
        if torch.is_autocast_enabled(x.device.type):  # half precision would round a small step away
            with torch.autocast(x.device.type, enabled=False):
                dtype = torch.promote_types(x.dtype, torch.float32)
                return self._call(edge_index, edge_weight, *(each.to(dtype) for each in states))
        backend, signed = self._graph(x, edge_index, edge_weight)
        if not self.takes_negative_weights and signed.weight is not signed.graph.weight:
            raise OrreryError(f"{self} takes no negative edge_weight. The UYGCN and UYGAT layers do.")
        return self._advance(backend, signed, *states).contiguous()

    def _graph(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None) -> tuple[Backend, SignedGraph]:
        kept = self._cached_edge_index if self.cached else None
        edges = kept or Edges.of(len(x), edge_index, edge_weight)
        if edges.size != len(x):
            raise OrreryError(f"{self} has cached a graph of {edges.size} nodes, and x has {len(x)}. Set cached=False.")
        if edges.is_trained and torch.is_grad_enabled():  # the kernels give no gradient for the graph's weights
            return Backend(), edges.signed_graph(x.dtype, x.device)
        prepared = prepare(edges, x, self.backend, self._prepared)
        if prepared is not self._prepared:
            self._prepared = prepared
        if self.cached and not edges.is_trained:
            self._cached_edge_index = prepared.edges
        return prepared.backend, prepared.signed

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle takes no workspace along."""
        return super().__getstate__() | {"_prepared": None}
