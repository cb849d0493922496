"""Sums in float64 over large states, a few rows at a time, since a whole copy would cost more than the sum."""

import math

import torch
from torch import Tensor

VALUES_AT_ONCE = 1 << 17


def values_at_once(x: Tensor, on_cpu: int) -> int:
    """A GPU has no cache to stay in, and pays for each piece with a launch."""
    return on_cpu if x.is_cpu else 1 << 25


def in_pieces(x: Tensor) -> tuple[Tensor, ...]:
    return x.split(max(values_at_once(x, VALUES_AT_ONCE) * len(x) // max(x.numel(), 1), 1))


def length(x: Tensor) -> float:
    """The Frobenius norm."""
    return math.hypot(*(float(torch.linalg.vector_norm(piece, dtype=torch.float64)) for piece in in_pieces(x)))


def row_sums(x: Tensor) -> Tensor:
    return torch.cat([piece.sum(dim=1, dtype=torch.float64) for piece in in_pieces(x)])
