"""Dropout after a ReLU, and the double well, each in one pass."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.backends.triton.launching import dense, launch

VALUES = tl.constexpr(512)  # that one program takes


def launch_pointwise(kernel: Any, x: Tensor, *arguments: object) -> Tensor:
    """Start kernel(out, x, *arguments, size) for a new `out` like x."""
    launch(kernel, (-(-x.numel() // VALUES.value),), out := torch.empty_like(x), x, *arguments, x.numel())
    return out


@triton.jit
def places(size: tl.tensor) -> Any:
    at = tl.program_id(0).to(tl.int64) * VALUES + tl.arange(0, VALUES)
    return at, at < size


def draw_seed(like: Tensor, rate: float) -> Tensor | None:
    """From PyTorch's generator, on the device: a replay draws new masks, and a recomputed layer the same ones."""
    return torch.randint(2**63 - 1, (1,), device=like.device) if rate else None


def kept_scale(rate: float) -> float:
    return 1 / (1 - rate) if rate < 1 else 0.0


@triton.jit
def rectified(x: tl.tensor, at: tl.tensor, seed: tl.tensor, rate: tl.tensor, scale: tl.tensor) -> Any:
    """ReLU, and dropout unless the seed is None. NaN stays NaN, so that a run that diverges shows it."""
    x = tl.where(x < 0, 0.0, x)
    if seed is not None:
        x *= tl.where(tl.rand(tl.load(seed), at) >= rate, scale, 0.0)
    return x


@triton.jit
def _drop(out: tl.tensor, x: tl.tensor, seed: tl.tensor, rate: tl.tensor, scale: tl.tensor, size: tl.tensor) -> None:
    at, inside = places(size)
    tl.store(out + at, rectified(tl.load(x + at, inside, 0.0), at, seed, rate, scale), inside)


@triton.jit
def _drop_gradient(to_x: tl.tensor, g: tl.tensor, out: tl.tensor, scale: tl.tensor, size: tl.tensor) -> None:
    at, inside = places(size)
    tl.store(to_x + at, tl.where(tl.load(out + at, inside, 0.0) > 0, scale * tl.load(g + at, inside, 0.0), 0.0), inside)


class RectifyAndDrop(Function):
    """It keeps no mask, since its output is positive just where the gradient passes."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        ctx.scale = kept_scale(rate)
        ctx.save_for_backward(out := launch_pointwise(_drop, x, draw_seed(x, rate), rate, ctx.scale))
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return launch_pointwise(_drop_gradient, dense(gradient), *ctx.saved_tensors, ctx.scale), None


@triton.jit
def _double_well(out: tl.tensor, u: tl.tensor, g: tl.tensor, decay: tl.tensor, size: tl.tensor) -> None:
    """Its value if g is None, and else its gradient."""
    at, inside = places(size)
    own = tl.load(u + at, inside, 0.0)
    factor = tl.rsqrt(own * own * (1 - decay) + decay)
    if g is None:
        tl.store(out + at, own * factor, inside)
    else:
        tl.store(out + at, tl.load(g + at, inside, 0.0) * (decay * factor * factor * factor), inside)


class DoubleWell(Function):
    @staticmethod
    def forward(ctx: Any, u: Tensor, decay: float) -> Tensor:
        ctx.decay = decay
        ctx.save_for_backward(u)
        return launch_pointwise(_double_well, u, None, decay)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return launch_pointwise(_double_well, ctx.saved_tensors[0], dense(gradient), ctx.decay), None
