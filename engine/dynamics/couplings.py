"""How a node gathers from its neighbours in a signed graph, by Â_c or by attention, and the flow that either drives."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from engine.dynamics.backend import Backend
from engine.dynamics.signed import SignedGraph


class Attention(nn.Module):
    """The two vectors of each head that score an edge from its ends."""

    def __init__(self, width: int, heads: int = 1, product: bool = False) -> None:
        super().__init__()
        self.heads, self.product = heads, product
        self.query = nn.Parameter(torch.empty(heads, width // heads))
        self.key = nn.Parameter(torch.empty(heads, width // heads))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.query)
        nn.init.xavier_uniform_(self.key)

    def forward(self, backend: Backend, signed: SignedGraph, h: Tensor, values: Tensor | None = None) -> Tensor:
        """Gather `values`, by default h itself, with weights that are scored from h."""
        if values is None:
            return backend.self_attend(signed, h, self.query, self.key, self.product)
        return self.scored(backend, signed, h)(values)

    def scored(self, backend: Backend, signed: SignedGraph, h: Tensor) -> Callable[[Tensor], Tensor]:
        heads = (self.heads, -1)
        query, key = backend.score(h.unflatten(1, heads), self.query, self.key)
        return lambda x: backend.attend(signed, x.unflatten(1, heads), query, key, self.product).flatten(1)


class Convolution(nn.Module):
    """Â_c, called like `Attention`."""

    def forward(self, backend: Backend, signed: SignedGraph, h: Tensor, values: Tensor | None = None) -> Tensor:
        return backend.propagate(signed, h if values is None else values)


def make_coupling(width: int, attention: str | None) -> nn.Module:
    """`attention` is sign, product, or None for Â_c."""
    return Convolution() if attention is None else Attention(width, product=attention == "product")


class FlowStep(NamedTuple):
    """Eqs. 9 and 10 of the collapsing nodes paper: an Euler step of du/dt = −Lu, then the potential, solved exactly."""

    step: float
    laplacian: str
    potential: str
    delta: float

    def __call__(self, backend: Backend, signed: SignedGraph, coupling: nn.Module, u: Tensor) -> Tensor:
        u = self._euler_step(backend, signed, coupling, u)
        return backend.potential(self.potential, u, self.delta, self.step) if self.delta else u

    def _euler_step(self, backend: Backend, signed: SignedGraph, coupling: nn.Module, u: Tensor) -> Tensor:
        """u − hLu, where Lu is u − Â_c u with absolute degrees, or Σ_j â_ij (u_i − u_j) with signed ones."""
        couple, h = partial(coupling, backend, signed, u), self.step
        if self.laplacian == "signed":
            return u - h * (couple(torch.ones_like(u[:, :1])) * u - couple())
        if not isinstance(coupling, Attention):
            return backend.propagate(signed, u, h)
        return couple() if h == 1 else u.lerp(couple(), h)
