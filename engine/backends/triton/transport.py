"""The learned transport step of `dynamics.transport`. It and its gradients each need two sums over the neighbours."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.backends.triton.launching import dense
from engine.backends.triton.patterns import GraphPattern
from engine.backends.triton.pointwise import launch_pointwise, places
from engine.backends.triton.rows import gather, launch_gather
from engine.dynamics import transport

CONTRAST = tl.constexpr(transport.CONTRAST)


@triton.jit
def _sigmoid(x: tl.tensor) -> Any:
    small = tl.exp(-tl.abs(x))
    return tl.where(x < 0, small, 1.0) / (1 + small)


@triton.jit
def _tanh(x: tl.tensor) -> Any:
    return 2 * _sigmoid(2 * x) - 1


@triton.jit
def _draw(drawn: tl.tensor, appeal: tl.tensor, size: tl.tensor) -> None:
    at, inside = places(size)
    tl.store(drawn + at, tl.exp(_tanh(tl.load(appeal + at, inside, 0.0)) * CONTRAST), inside)


@triton.jit
def _offer(
    offered: tl.tensor,
    share: tl.tensor,
    dilution: tl.tensor,
    u: tl.tensor,
    release: tl.tensor,
    scale: tl.tensor,
    product: tl.tuple,
    pieces: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """`dilution` is 1 over the neighbours' draw. Where there are none, it and `share` are 0."""
    around, node, at, inside = gather(product, pieces, BLOCK)
    given = tl.where(around > 0, _sigmoid(tl.load(release + at, inside, 0.0)), 0.0)
    diluted = 1 / tl.where(around > 0, around, float("inf"))
    tl.store(share + at, given, inside)
    tl.store(dilution + at, diluted, inside)
    tl.store(offered + at, tl.load(u + at, inside, 0.0) * given * diluted / tl.load(scale + node)[:, None], inside)


@triton.jit
def _receive(
    out: tl.tensor,
    arrived: tl.tensor,
    u: tl.tensor,
    share: tl.tensor,
    drawn: tl.tensor,
    scale: tl.tensor,
    product: tl.tuple,
    pieces: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    offered, node, at, inside = gather(product, pieces, BLOCK)
    new = tl.load(scale + node)[:, None] * tl.load(drawn + at, inside, 0.0) * offered
    tl.store(arrived + at, new, inside)
    tl.store(out + at, tl.load(u + at, inside, 0.0) * (1 - tl.load(share + at, inside, 0.0)) + new, inside)


@triton.jit
def _offer_gradients(
    to_u: tl.tensor,
    to_release: tl.tensor,
    to_around: tl.tensor,
    g: tl.tensor,
    u: tl.tensor,
    share: tl.tensor,
    dilution: tl.tensor,
    scale: tl.tensor,
    product: tl.tuple,
    pieces: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    gathered, node, at, inside = gather(product, pieces, BLOCK)
    given, diluted = tl.load(share + at, inside, 0.0), tl.load(dilution + at, inside, 0.0)
    stays, leaves = tl.load(g + at, inside, 0.0), gathered * diluted / tl.load(scale + node)[:, None]
    moved = given * tl.load(u + at, inside, 0.0)
    tl.store(to_u + at, stays + given * (leaves - stays), inside)
    tl.store(to_release + at, moved * (1 - given) * (leaves - stays), inside)
    tl.store(to_around + at, -moved * leaves * diluted, inside)


@triton.jit
def _appeal_gradient(
    to_appeal: tl.tensor,
    g: tl.tensor,
    appeal: tl.tensor,
    drawn: tl.tensor,
    arrived: tl.tensor,
    product: tl.tuple,
    pieces: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    lost, _node, at, inside = gather(product, pieces, BLOCK)
    gained, bent = (
        tl.load(g + at, inside, 0.0) * tl.load(arrived + at, inside, 0.0),
        _tanh(tl.load(appeal + at, inside, 0.0)),
    )
    tl.store(to_appeal + at, (1 - bent * bent) * CONTRAST * (gained + tl.load(drawn + at, inside, 0.0) * lost), inside)


class Transport(Function):
    @staticmethod
    def forward(ctx: Any, u: Tensor, release: Tensor, appeal: Tensor, graph: GraphPattern) -> Tensor:
        drawn = launch_pointwise(_draw, appeal)
        share, dilution, offered, arrived, out = (torch.empty_like(u) for _ in range(5))
        launch_gather(_offer, graph.rows, graph.weights, drawn, offered, share, dilution, u, release, graph.scale)
        launch_gather(_receive, graph.rows, graph.weights, offered, out, arrived, u, share, drawn, graph.scale)
        ctx.save_for_backward(u, appeal, drawn, share, dilution, arrived)
        ctx.graph = graph
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (u, appeal, drawn, share, dilution, arrived), g, graph = ctx.saved_tensors, dense(gradient), ctx.graph
        to_u, to_release, to_around, to_appeal = (torch.empty_like(u) for _ in range(4))
        given = g, u, share, dilution, graph.scale
        launch_gather(_offer_gradients, graph.rows, graph.entries, drawn * g, to_u, to_release, to_around, *given)
        launch_gather(_appeal_gradient, graph.rows, graph.weights, to_around, to_appeal, g, appeal, drawn, arrived)
        return to_u, to_release, to_appeal, None
