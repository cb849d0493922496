"""What the attention over a graph's edges and over the CNs' edges have in common.

A program takes one head and one block of its channels. Each matrix has a row for each node and head.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl
from torch import Tensor

from engine.backends.triton.launching import cells
from engine.dynamics.attention import NEGATIVE_SLOPE

SLOPE = tl.constexpr(NEGATIVE_SLOPE)
NO_EDGE = tl.constexpr(float("-inf"))  # as a score


class Attended(NamedTuple):
    """The share of the edge (i, j) is multiplied by scale_i a_ij scale_j."""

    x: Tensor
    queries: Tensor
    keys: Tensor
    scale: Tensor
    out: Tensor
    log_total: Tensor  # of each softmax's denominator
    channels: int


class Partials(NamedTuple):
    """Sums over some of a node's edges: one vector, and two numbers for each block of channels.

    Forward, they are the weighted values, the peak score and the total weight, with the weights relative to the peak.
    Backward, they are the gradients of x, of the query and of the key.
    """

    vectors: Tensor
    numbers: Tensor


@triton.jit
def head_row(node: tl.tensor) -> Any:
    return node.to(tl.int64) * tl.num_programs(2) + tl.program_id(2)


@triton.jit
def leaky(score: tl.tensor) -> Any:
    return tl.where(score > 0, score, SLOPE * score)


@triton.jit
def share(score: tl.tensor, log_total: tl.tensor, is_edge: tl.tensor) -> Any:
    """An edge's softmax from its score before the LeakyReLU, and the same times the LeakyReLU's slope."""
    weight = tl.exp(tl.where(is_edge, leaky(score) - log_total, NO_EDGE))
    return weight, tl.where(score > 0, weight, SLOPE * weight)


@triton.jit
def load_partial(
    vectors: tl.tensor, numbers: tl.tensor, number: tl.tensor, wanted: tl.tensor, c: tl.tensor, channels: tl.tensor
) -> Any:
    at, inside = cells(head_row(number), wanted, c, channels)
    pair = numbers + 2 * (head_row(number) * tl.num_programs(1) + tl.program_id(1))
    return tl.load(vectors + at, inside, 0.0), tl.load(pair, wanted, 0.0), tl.load(pair + 1, wanted, 0.0)


@triton.jit
def store_partial(
    partials: tl.tuple,
    number: tl.tensor,
    wanted: tl.tensor,
    c: tl.tensor,
    channels: tl.tensor,
    vector: tl.tensor,
    first: tl.tensor,
    second: tl.tensor,
) -> None:
    at, inside = cells(head_row(number), wanted, c, channels)
    numbers = partials.numbers + 2 * (head_row(number) * tl.num_programs(1) + tl.program_id(1))
    tl.store(partials.vectors + at, vector, inside)
    tl.store(numbers, first, wanted)
    tl.store(numbers + 1, second, wanted)
