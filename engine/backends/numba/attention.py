"""Attention with no tensor of the edges' size."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.backends.numba.kernels import attention, block_attention
from engine.backends.numba.kernels.attention import Gradients, Scores
from engine.backends.numba.kernels.launch import FLOATS_WORTH_A_THREAD
from engine.backends.numba.kernels.tiles import parts
from engine.backends.numba.kernels.workspace import Workspace
from engine.backends.numba.patterns import SignedPattern
from engine.dynamics.attention import NEGATIVE_SLOPE


class Score(Function):
    """h is [nodes, heads × channels], and the two vectors are [heads, channels]."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, query: Tensor, key: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(h, query, key)
        return _score(h, query, key)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, to_queries: Tensor, to_keys: Tensor) -> tuple[Tensor, ...]:
        h, query, key = ctx.saved_tensors
        return _score_gradients(h, query, key, Gradients(torch.zeros_like(h), to_queries, to_keys))


class Attend(Function):
    """x is [nodes, heads × channels]. `factor` multiplies the share of each edge, and then of each node's own entry."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, queries: Tensor, keys: Tensor, factor: Tensor, signed: SignedPattern, space: Workspace
    ) -> Tensor:
        ctx.graph = (factor, signed, space)
        out, log_total = _attend(x, queries, keys, *ctx.graph)
        ctx.save_for_backward(x, out, queries, keys, log_total)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, out, queries, keys, log_total = ctx.saved_tensors
        scores = Scores(queries, keys, log_total, NEGATIVE_SLOPE)
        return *_attend_gradients(gradient, x, out, scores, *ctx.graph), None, None, None


class SelfAttend(Function):
    """`Score` and `Attend` of the same h. As one, they spare autograd a node, and a sum of two gradients."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, query: Tensor, key: Tensor, signed: SignedPattern, space: Workspace) -> Tensor:
        ctx.graph, scores = (signed.signs_with_loops, signed, space), _score(h, query, key)
        out, log_total = _attend(h, *scores, *ctx.graph)
        ctx.save_for_backward(h, query, key, out, *scores, log_total)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        h, query, key, out, queries, keys, log_total = ctx.saved_tensors
        to = _attend_gradients(gradient, h, out, Scores(queries, keys, log_total, NEGATIVE_SLOPE), *ctx.graph)
        return *_score_gradients(h, query, key, to), None, None


def _score(h: Tensor, query: Tensor, key: Tensor) -> tuple[Tensor, Tensor]:
    shape = (h.shape[0], query.shape[0])
    attention.score(*h.shape, h, query, key, queries := h.new_empty(shape), keys := h.new_empty(shape))
    return queries, keys


def _score_gradients(h: Tensor, query: Tensor, key: Tensor, to: Gradients) -> tuple[Tensor, ...]:
    """Those of h, `query` and `key`. The first is added to `to.x`."""
    count = parts(h.shape[0])
    given, sums = (h, query, key, to.query.contiguous(), to.key.contiguous()), h.new_empty(count, 2 * h.shape[1])
    attention.score_gradients(count, h.numel() // count, *given, to.x, sums)
    return to.x, *sums.sum(dim=0).view(2, *query.shape).unbind()


def _attend(
    x: Tensor, queries: Tensor, keys: Tensor, factor: Tensor, signed: SignedPattern, space: Workspace
) -> tuple[Tensor, Tensor]:
    out, scores = space.empty(*x.shape), Scores(queries, keys, torch.empty_like(queries), NEGATIVE_SLOPE)
    attention.attend(*x.shape, signed.pattern.rows_with_loops, factor, scores, x, out)
    for block in signed.blocks:
        block_attention.merge_block(queries.shape[1], FLOATS_WORTH_A_THREAD, block, scores, x, out)
    return out, scores.log_total


def _attend_gradients(
    gradient: Tensor, x: Tensor, out: Tensor, scores: Scores, factor: Tensor, signed: SignedPattern, space: Workspace
) -> Gradients:
    g, mean = gradient.contiguous(), torch.empty_like(scores.query)
    attention.head_products(*x.shape, g, out, mean)
    to = Gradients(space.empty(*x.shape), torch.empty_like(mean), torch.empty_like(mean))
    attention.attend_gradients(*x.shape, signed.pattern.rows_with_loops, factor, scores, x, g, mean, to)
    for block in signed.blocks:
        block_attention.add_block_gradients(mean.shape[1], FLOATS_WORTH_A_THREAD, block, scores, x, g, mean, to)
    return to
