"""Sums in float64 over large states, a few rows at a time, since a whole copy would cost more than the sum."""

import math

import torch
from torch import Tensor

VALUES_AT_ONCE = 1 << 17


def in_pieces(x: Tensor) -> tuple[Tensor, ...]:
    return x.split(max(VALUES_AT_ONCE * len(x) // max(x.numel(), 1), 1))


def length(x: Tensor) -> float:
    """The Frobenius norm."""
    return math.hypot(*(float(torch.linalg.vector_norm(piece, dtype=torch.float64)) for piece in in_pieces(x)))


def row_sums(x: Tensor) -> Tensor:
    return torch.cat([piece.sum(dim=1, dtype=torch.float64) for piece in in_pieces(x)])
