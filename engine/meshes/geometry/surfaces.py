"""Diffusion and transport on a surface, in the eigenbasis of its Laplacian. Neither knows the triangles."""

from typing import NamedTuple

import torch
from torch import Tensor


class Basis(NamedTuple):
    """A function u on the points has the coefficients `analysis @ u`, and is about `functions @` those.

    A batch of surfaces has one more axis, before those of the points and the functions.
    """

    values: Tensor  # [functions]: the eigenvalues λ
    functions: Tensor  # [points, functions]
    gradients: Tensor  # [2, points, functions], along a tangent and along that tangent turned left
    analysis: Tensor  # [functions, points]


def diffuse(basis: Basis, coefficients: Tensor, times: Tensor) -> Tensor:
    """Solve u_t = Δu exactly, each channel for its own time: a coefficient decays as exp(−λt)."""
    return coefficients * torch.exp(-(basis.values[..., None] * times).clamp_max(30))


def oscillate(basis: Basis, coefficients: Tensor, times: Tensor) -> Tensor:
    """Solve u_tt = Δu exactly, from rest: a coefficient swings as cos(√λ t)."""
    return coefficients * torch.cos(basis.values[..., None].sqrt() * times)


def transport(basis: Basis, coefficients: Tensor, along: Tensor, across: Tensor) -> Tensor:
    """v·∇u at each point, for the velocities v = ∇u A + J∇u B, where J turns left about the normal.

    A is `along` and B is `across`, both [channels, channels]. A mirror reverses J, so B tells left from right.
    """
    x, y = basis.gradients @ coefficients
    (along_x, across_x), (along_y, across_y) = (
        part.chunk(2, dim=-1) for part in basis.gradients @ (coefficients @ torch.cat([along, across], dim=1))
    )
    return (along_x - across_y) * x + (along_y + across_x) * y
