"""Products with sparse matrices. The gradient of each is the product with its transpose."""

from typing import Any

from torch import Tensor
from torch.autograd import Function

from engine.dynamics.fused.patterns import SignedPattern
from engine.kernels import products
from engine.kernels.lanes import WIDTH
from engine.kernels.rows import Rows
from engine.kernels.workspace import Workspace


class Multiply(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, values: Tensor, rows: Rows, transposed: Rows, space: Workspace) -> Tensor:
        ctx.transpose = (values, transposed, rows, space)
        out = space.empty(len(rows.starts) - 1, x.shape[1])
        products.multiply(len(out), x.shape[1] * len(values) // len(out), rows, values, x, out)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return Multiply.apply(gradient.contiguous(), *ctx.transpose), None, None, None, None


class Propagate(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, signed: SignedPattern, step: float, space: Workspace) -> Tensor:
        ctx.matrix = (signed, step, space)
        out = space.empty(*x.shape)
        products.propagate(*x.shape, signed.pattern.rows, signed.signed.weight, signed.scale, step, x, out)
        add_blocks(out, signed, signed.self_pairs, step, x, space)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return Propagate.apply(gradient.contiguous(), *ctx.matrix), None, None, None


def add_blocks(out: Tensor, signed: SignedPattern, own: Tensor, factor: float, x: Tensor, space: Workspace) -> None:
    """out += factor S(B − diag(own))S x, where B holds the CNs' edges."""
    for block in signed.blocks:
        sums, floats = space.empty(block.classes, x.shape[1]), WIDTH * (len(block.near) + len(block.far))
        products.add_block(x.shape[1] // WIDTH, floats, block, signed.scale, own, factor, x, sums, out)
