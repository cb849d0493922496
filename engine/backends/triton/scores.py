"""Each node's query and key: the products of its features with each head's two vectors."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.backends.triton.launching import ROWS, block_of, cells, channel_blocks, dense, launch, parts
from engine.backends.triton.softmax import head_row


@triton.jit(do_not_specialize=["size"])
def _score(
    queries: tl.tensor,
    keys: tl.tensor,
    h: tl.tensor,
    query: tl.tensor,
    key: tl.tensor,
    size: tl.tensor,
    channels: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    node, head = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.program_id(2)
    of_query, of_key = tl.zeros((ROWS, BLOCK), tl.float32), tl.zeros((ROWS, BLOCK), tl.float32)
    for start in range(0, channels, BLOCK):
        c = start + block_of(BLOCK)
        at, inside = cells(head_row(node), node < size, c, channels)
        own = tl.load(h + at, inside, 0.0)
        of_query += own * tl.load(query + head * channels + c, c < channels, 0.0)
        of_key += own * tl.load(key + head * channels + c, c < channels, 0.0)
    tl.store(queries + head_row(node), tl.sum(of_query, 1), node < size)
    tl.store(keys + head_row(node), tl.sum(of_key, 1), node < size)


@triton.jit(do_not_specialize=["size", "each"])
def _score_gradients(
    to_h: tl.tensor,
    sums: tl.tensor,
    to_queries: tl.tensor,
    to_keys: tl.tensor,
    h: tl.tensor,
    query: tl.tensor,
    key: tl.tensor,
    size: tl.tensor,
    each: tl.tensor,
    channels: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """`sums`, [2, parts, heads, channels], gets each part's gradients of the two vectors."""
    part, c, head = tl.program_id(0), block_of(BLOCK), tl.program_id(2)
    own_query = tl.load(query + head * channels + c, c < channels, 0.0)
    own_key = tl.load(key + head * channels + c, c < channels, 0.0)
    to_query, to_key = tl.zeros((ROWS, BLOCK), tl.float32), tl.zeros((ROWS, BLOCK), tl.float32)
    for start in range(part * each, tl.minimum(part * each + each, size), ROWS):
        node = start + tl.arange(0, ROWS)
        at, inside = cells(head_row(node), node < size, c, channels)
        of_query = tl.load(to_queries + head_row(node), node < size, 0.0)[:, None]
        of_key, own = tl.load(to_keys + head_row(node), node < size, 0.0)[:, None], tl.load(h + at, inside, 0.0)
        to_query += of_query * own
        to_key += of_key * own
        tl.store(to_h + at, of_query * own_query + of_key * own_key, inside)
    tl.store(sums + head_row(part) * channels + c, tl.sum(to_query, 0, keep_dims=True), c < channels)
    tl.store(sums + head_row(part + tl.num_programs(0)) * channels + c, tl.sum(to_key, 0, keep_dims=True), c < channels)


class Score(Function):
    """h is [nodes, heads, channels], and the two vectors are [heads, channels]."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, query: Tensor, key: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(h, query, key)
        size, heads, channels = h.shape
        queries, keys, grid = h.new_empty(size, heads), h.new_empty(size, heads), (-(-size // ROWS.value), 1, heads)
        launch(_score, grid, queries, keys, h, query, key, size, channels, BLOCK=channel_blocks(channels)[1])
        return queries, keys

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, to_queries: Tensor, to_keys: Tensor) -> tuple[Tensor, ...]:
        h, query, key = ctx.saved_tensors
        size, heads, channels = h.shape
        (count, each), (blocks, block) = parts(size), channel_blocks(channels)
        to_h, sums = torch.empty_like(h), h.new_empty(2, count, heads, channels)
        given = dense(to_queries), dense(to_keys), h, query, key, size, each, channels
        launch(_score_gradients, (count, blocks, heads), to_h, sums, *given, BLOCK=block)
        return to_h, *sums.sum(dim=1)
