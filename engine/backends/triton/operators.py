"""All the operators of `Backend` but the upwind step, on the Triton kernels."""

from functools import partial

from torch import Tensor

from engine.backends.triton.collapsing import collapsing_force
from engine.backends.triton.launching import dense
from engine.backends.triton.patterns import signed_pattern
from engine.backends.triton.propagation import Diffuse, Symmetric, propagate, sum_neighbours
from engine.dynamics.backend import Backend
from engine.dynamics.signed import SignedGraph


class TritonOperators(Backend):
    def propagate(self, signed: SignedGraph, x: Tensor, step: float = 1.0) -> Tensor:
        return Symmetric.apply(dense(x), partial(propagate, signed_pattern(signed, x), step=float(step)))

    def diffuse(self, signed: SignedGraph, x: Tensor, share: Tensor) -> Tensor:
        return Diffuse.apply(dense(x), dense(share.expand(x.shape[1])), signed_pattern(signed, x))

    def sum_neighbours(self, signed: SignedGraph, x: Tensor) -> Tensor:
        return Symmetric.apply(dense(x), partial(sum_neighbours, signed_pattern(signed, x)))

    def collapsing_force(self, signed: SignedGraph, u: Tensor) -> Tensor:
        return Symmetric.apply(dense(u), partial(collapsing_force, signed_pattern(signed, u)))
