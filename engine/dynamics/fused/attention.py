"""Attention with no tensor of the edges' size."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.dynamics.attention import NEGATIVE_SLOPE
from engine.dynamics.fused.patterns import SignedPattern
from engine.kernels import attention, block_attention
from engine.kernels.launch import FLOATS_WORTH_A_THREAD
from engine.kernels.tiles import parts
from engine.kernels.workspace import Workspace


class Score(Function):
    """h is [nodes, heads, channels], and the two vectors are [heads, channels]."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, query: Tensor, key: Tensor, space: Workspace) -> tuple[Tensor, Tensor]:
        scores = h.new_empty(h.shape[:2]), h.new_empty(h.shape[:2])
        attention.score(len(h), query.numel(), h.flatten(1), query, key, *scores)
        ctx.space = space
        ctx.save_for_backward(h, query, key)
        return scores

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, to_queries: Tensor, to_keys: Tensor) -> tuple[Tensor | None, ...]:
        h, query, key = ctx.saved_tensors
        count, to_h = parts(len(h)), ctx.space.empty(len(h), query.numel())
        given, sums = (
            (h.flatten(1), query, key, to_queries.contiguous(), to_keys.contiguous()),
            h.new_empty(count, 2 * query.numel()),
        )
        attention.score_gradients(count, h.numel() // count, *given, to_h, sums)
        return to_h.view_as(h), *sums.sum(dim=0).view(2, *query.shape), None


class Attend(Function):
    """x is [nodes, heads × channels]. `factor` multiplies the share of each edge, and then of each node's own entry."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, query: Tensor, key: Tensor, factor: Tensor, signed: SignedPattern, space: Workspace
    ) -> Tensor:
        out, scores = space.empty(*x.shape), attention.Scores(query, key, torch.empty_like(query), NEGATIVE_SLOPE)
        attention.attend(*x.shape, signed.pattern.rows_with_loops, factor, scores, x, out)
        for block in signed.blocks:
            block_attention.merge_block(query.shape[1], FLOATS_WORTH_A_THREAD, block, scores, x, out)
        ctx.factor, ctx.signed, ctx.space = factor, signed, space
        ctx.save_for_backward(x, out, query, key, scores.log_total)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, out, query, key, log_total = ctx.saved_tensors
        g, scores = gradient.contiguous(), attention.Scores(query, key, log_total, NEGATIVE_SLOPE)
        attention.head_products(*x.shape, g, out, mean := torch.empty_like(query))
        to = attention.Gradients(ctx.space.empty(*x.shape), torch.empty_like(query), torch.empty_like(key))
        attention.attend_gradients(*x.shape, ctx.signed.pattern.rows_with_loops, ctx.factor, scores, x, g, mean, to)
        for block in ctx.signed.blocks:
            block_attention.add_block_gradients(query.shape[1], FLOATS_WORTH_A_THREAD, block, scores, x, g, mean, to)
        return *to, None, None, None
