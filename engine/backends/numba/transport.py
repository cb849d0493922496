"""The learned transport step, in three passes forward and two back."""

from typing import Any

from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.backends.numba.kernels import transport
from engine.backends.numba.kernels.workspace import Workspace
from engine.backends.numba.patterns import GraphPattern
from engine.dynamics.transport import CONTRAST


class Transport(Function):
    @staticmethod
    def forward(
        ctx: Any, u: Tensor, release: Tensor, appeal: Tensor, pattern: GraphPattern, space: Workspace
    ) -> Tensor:
        ctx.graph = pattern.packed_rows, pattern.links
        drawn, share, dilution, offered, arrived, out = (space.empty(*u.shape) for _ in range(6))
        transport.draw(*u.shape, CONTRAST, appeal, drawn)
        transport.offer(*u.shape, *ctx.graph, u, release, drawn, share, dilution, offered)
        transport.receive(*u.shape, *ctx.graph, u, share, drawn, offered, arrived, out)
        ctx.save_for_backward(u, appeal, drawn, share, dilution, arrived)
        ctx.space = space
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (u, appeal, drawn, share, dilution, arrived), g = ctx.saved_tensors, gradient.contiguous()
        to_u, to_release, to_around, to_appeal = (ctx.space.empty(*u.shape) for _ in range(4))
        transport.offer_gradients(*u.shape, *ctx.graph, u, share, dilution, drawn, g, to_u, to_release, to_around)
        transport.appeal_gradient(*u.shape, *ctx.graph, appeal, drawn, arrived, g, to_around, to_appeal)
        return to_u, to_release, to_appeal, None, None
