"""Products with a signed graph's matrices. Each is symmetric, so its gradient is the same product."""

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.backends.triton.collapsing import add_block
from engine.backends.triton.launching import ROWS, block_of, cells, channel_blocks, dense, launch, parts
from engine.backends.triton.patterns import SignedPattern
from engine.backends.triton.rows import gather, launch_gather, multiply


@triton.jit
def _propagate(
    out: tl.tensor,
    scale: tl.tensor,
    step: tl.tensor,
    share: tl.tensor,
    product: tl.tuple,
    pieces: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    total, node, at, inside = gather(product, pieces, BLOCK)
    x, s = tl.load(product.x + at, inside, 0.0), tl.load(scale + node)[:, None]
    if share is not None:
        c = block_of(BLOCK)
        step = step * tl.load(share + c, c < product.channels, 0.0)
    tl.store(out + at, (1 - step) * x + step * s * (total + s * x), inside)


def propagate(signed: SignedPattern, x: Tensor, step: float = 1.0, share: Tensor | None = None) -> Tensor:
    """x + step share ⊙ (Â_c x − x), with a share for each channel."""
    launch_gather(_propagate, signed.rows, signed.entries, x, out := torch.empty_like(x), signed.scale, step, share)
    add_block(out, signed, x, signed.scale, step=step, share=share)
    return out


def sum_neighbours(signed: SignedPattern, x: Tensor) -> Tensor:
    add_block(out := multiply(signed.rows, signed.weights, x), signed, x, signed.graph.ones)
    return out


class Symmetric(Function):
    """`times(x)`, a product with a symmetric matrix."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, times: Callable[[Tensor], Tensor]) -> Tensor:
        ctx.times = times
        return times(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return Symmetric.apply(dense(gradient), ctx.times), None


@triton.jit
def _diffuse_gradients(
    moved: tl.tensor,
    sums: tl.tensor,
    g: tl.tensor,
    x: tl.tensor,
    share: tl.tensor,
    size: tl.tensor,
    each: tl.tensor,
    channels: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """`moved` holds Â_c g, and becomes the gradient of x. `sums` gets each part's gradient of `share`."""
    part, c = tl.program_id(0), block_of(BLOCK)
    step, total = tl.load(share + c, c < channels, 0.0), tl.zeros((ROWS, BLOCK), tl.float32)
    for start in range(part * each, tl.minimum(part * each + each, size), ROWS):
        row = start + tl.arange(0, ROWS)
        at, inside = cells(row, row < size, c, channels)
        own = tl.load(g + at, inside, 0.0)
        change = tl.load(moved + at, inside, 0.0) - own
        total += change * tl.load(x + at, inside, 0.0)
        tl.store(moved + at, own + step * change, inside)
    tl.store(sums + part * channels + c, tl.sum(total, 0, keep_dims=True), c < channels)


class Diffuse(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, share: Tensor, signed: SignedPattern) -> Tensor:
        ctx.signed = signed
        ctx.save_for_backward(x, share)
        return propagate(signed, x, share=share)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, share), g = ctx.saved_tensors, dense(gradient)
        (count, each), (blocks, block) = parts(len(x)), channel_blocks(x.shape[1])
        to_x, sums = propagate(ctx.signed, g), x.new_empty(count, x.shape[1])
        launch(_diffuse_gradients, (count, blocks), to_x, sums, g, x, share, len(x), each, x.shape[1], BLOCK=block)
        return to_x, sums.sum(dim=0), None
