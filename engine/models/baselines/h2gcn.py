"""Zhu et al.'s H2GCN."""

import numpy as np
import torch
from scipy.sparse import triu
from torch import Tensor

from engine.backends.registry import make_backend
from engine.dynamics.backend import Backend
from engine.dynamics.graph import Graph
from engine.dynamics.neighbourhoods import links
from engine.dynamics.signed import SignedGraph
from engine.errors import OrreryError
from engine.models.inputs import Inputs
from engine.models.network import Layer, Network, linear
from engine.options import Settings

MAX_PATHS = 100_000_000  # of two hops


class H2GCN(Network):
    """A round joins the last one's means over the nodes just one, and just two, hops away. States hold all rounds."""

    def __init__(self, settings: Settings, inputs: Inputs) -> None:
        super().__init__(settings, inputs, settings["hidden"])
        self.decoder = linear(settings["hidden"] * (2 ** (settings["layers"] + 1) - 1), inputs.classes)
        far = _two_hops(inputs.graph)
        self.far, self.far_backend = (
            SignedGraph(far, far.weight),
            make_backend(settings["backend"], far.weight.device, far.weight.dtype),
        )

    def begin(self, encoded: Tensor) -> Tensor:
        return encoded.relu()

    def layer_on(self, signed: SignedGraph, start: Tensor) -> Layer:
        def layer(number: int, rounds: Tensor, _: Tensor) -> Tensor:
            last = rounds[:, -start.shape[1] * 2**number :]
            near, far = self._gather(self.backend, signed, last), self._gather(self.far_backend, self.far, last)
            return torch.cat([rounds, near, far], dim=1)

        return layer

    def _gather(self, backend: Backend, hop: SignedGraph, x: Tensor) -> Tensor:
        degree = hop.graph.degree.where(hop.graph.degree > 0, torch.inf)[:, None]
        if self.settings["hop_weights"] == "mean":
            return backend.sum_neighbours(hop, x) / degree
        return backend.sum_neighbours(hop, x * degree.rsqrt()) * degree.rsqrt()

    def decode(self, states: Tensor) -> Tensor:
        return self.decoder(self.drop(states))


def _two_hops(graph: Graph) -> Graph:
    near = links(graph)
    if (paths := int((near.sum(axis=1) ** 2).sum())) > MAX_PATHS:
        raise OrreryError(f"This graph has {paths:,} paths of two hops, and H2GCN's limit is {MAX_PATHS:,}.")
    edges = np.stack(triu(near @ near > near, k=1).nonzero())
    return Graph.unweighted(graph.size, torch.from_numpy(edges).to(graph.source), graph.weight.dtype)
