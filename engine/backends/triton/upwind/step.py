"""An upwind step that autograd can follow. It keeps its input and Z for its backward pass."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from engine.backends.triton.upwind import tiles
from engine.backends.triton.upwind.launches import Inputs, Launcher, Parts
from engine.dynamics.schemes import Upwind
from engine.dynamics.signed import SignedGraph
from engine.dynamics.stacked import StackedStep


class _Ahead(NamedTuple):
    """The Z that one step has left for the next."""

    u: weakref.ref[Tensor]
    version: int
    kernel: Tensor
    z: Tensor


class _Stack:
    """Holds the layers' parts during a backward pass, until `_Total` sums them all at once."""

    def __init__(self, launcher: Launcher, layers: int) -> None:
        self.launcher, self.layers = launcher, layers
        self.parts: Parts | None = None

    def parts_of(self, layer: int) -> Parts:
        self.parts = self.parts or self.launcher.parts(self.layers)
        return self.parts.of(layer)


class TritonUpwind(StackedStep):
    """What the layers of one pass share."""

    def __init__(self, scheme: Upwind, collapsing_force: Callable[[SignedGraph, Tensor], Tensor]) -> None:
        self.scheme, self._collapsing_force = scheme, collapsing_force
        like = scheme.graph.degree
        self._weights = torch.stack(
            [x.to(like).reshape(()) if isinstance(x, Tensor) else like.new_full((), x or 0) for x in scheme.weights]
        )
        self._launchers: dict[int, Launcher] = {}
        self._next: dict[Tensor, Tensor] = {}  # from a layer's K to the next one's
        self._stretches: dict[Tensor, tuple[Tensor, Sequence[Tensor]]] = {}  # that are summed together, by first K
        self._tickets: dict[Tensor, tuple[Tensor, tuple[_Stack, int]]] = {}
        self._ahead: _Ahead | None = None

    def announce(self, kernels: Tensor) -> Sequence[Tensor]:
        kernels = kernels.contiguous()
        launcher, each = self._launcher(kernels.shape[-1]), kernels.unbind()
        if launcher.is_wide:
            return each
        self._next = dict(zip(each, (*each[1:], each[0]), strict=True))  # the last needs no kernel compiled for it
        if torch.is_grad_enabled():
            length = max(tiles.STACK_BYTES // launcher.bytes_of_parts(), 1)
            for first, stretch in zip(range(0, len(each), length), kernels.split(length), strict=True):
                self._stretches[each[first]] = stretch, each[first : first + length]
        return each

    def __call__(self, u: Tensor, previous: Tensor, kernel: Tensor, steering: Tensor | None = None) -> Tensor:
        scheme, (size, channels) = self.scheme, u.shape
        inertia, diffusion, transport = scheme.weights
        assert size == scheme.graph.size and previous.shape == u.shape, "a kernel would read past the end"
        assert kernel.shape == (channels, channels) and (steering is None or steering.shape == (3, channels))
        force = None if scheme.signed is None else _plain(scheme.pull * self._collapsing_force(scheme.signed, u))
        if diffusion is None and transport is None:
            out = u if inertia is None else u + inertia * (u - previous)
            return out if force is None else out + force

        launcher, next_kernel = self._launcher(channels), self._next.get(kernel)
        ticket, place = self._ticket_for(kernel, launcher)
        z, u, kernel = self._z_left_for(u, kernel), _plain(u), _plain(kernel)
        steering = None if steering is None or scheme.directions is None or transport is None else _plain(steering)
        with torch.cuda.device_of(u):  # Triton launches on the current device
            z = launcher.project(u.detach(), kernel.detach()) if z is None else z
            ahead = next_kernel, None if next_kernel is None else torch.empty_like(z)
            own, weights = (kernel, self._weights) if ticket is None else (kernel.detach(), ticket)
            inputs = u, None if inertia is None else _plain(previous), z, own, steering
            out = _Step.apply(*inputs, weights, force, scheme.conductance, scheme.speed, launcher, place, ahead)
        if next_kernel is not None and ahead[1] is not None:
            self._ahead = _Ahead(weakref.ref(out), _version(out), next_kernel, ahead[1])
        return out

    def _ticket_for(self, kernel: Tensor, launcher: Launcher) -> tuple[Tensor | None, tuple[_Stack, int] | None]:
        """A ticket serves once, since it has one place for its parts. A layer that runs again sums its own.

        A stretch gets its tickets no sooner than this, so that autograd sums and frees it before the one below.
        """
        if kernel in self._stretches:
            stretch, each = self._stretches.pop(kernel)
            tickets = _Total.apply(stack := _Stack(launcher, len(each)), stretch, self._weights)
            self._tickets |= {own: (tickets[layer], (stack, layer)) for layer, own in enumerate(each)}
        return self._tickets.pop(kernel, (None, None))

    def _z_left_for(self, u: Tensor, kernel: Tensor) -> Tensor | None:
        ahead, self._ahead = self._ahead, None
        return ahead.z if ahead and ahead.u() is u and ahead.kernel is kernel and ahead.version == _version(u) else None

    def _launcher(self, channels: int) -> Launcher:
        if channels not in self._launchers:
            self._launchers[channels] = Launcher(self.scheme, self._weights.detach(), channels)
        return self._launchers[channels]


class _Total(Function):
    """Gives each layer an empty tensor, its ticket. So autograd comes here after them, and tells which it has met."""

    @staticmethod
    def forward(ctx: Any, stack: _Stack, kernels: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        ctx.set_materialize_grads(False)
        ctx.stack = stack
        return tuple(weights.new_empty(0) for _ in range(stack.layers))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *tickets: Tensor | None) -> tuple[Tensor | None, ...]:
        parts, ctx.stack.parts = ctx.stack.parts, None
        if parts is None:
            return None, None, None
        for layer, ticket in enumerate(tickets):
            for part in parts.of(layer) if ticket is None else ():
                if part is not None:
                    part.zero_()
        return None, *parts.totals()


class _Step(Function):
    """The launcher holds the values of the weights, the conductance and the speed. A ticket may stand for the first."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        *inputs, _, force, _, _, ctx.launcher, ctx.place, ahead = arguments
        ctx.save_for_backward(*inputs)
        out: Tensor = ctx.launcher.step(Inputs(*inputs), force, *ahead)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        launcher, g, inputs = ctx.launcher, gradient.contiguous(), Inputs(*ctx.saved_tensors)
        of_steering, _, of_force, *of_edges = ctx.needs_input_grad[4:9]
        if ctx.place is None:
            to_u, to_previous, to_kernel, to_weights = launcher.all_gradients(g, inputs)
        else:
            stack, layer = ctx.place
            to_u, to_previous = launcher.gradients(g, inputs, stack.parts_of(layer))
            to_kernel, to_weights = None, g.new_empty(0)
        to_steering, *to_edges = launcher.edge_gradients(g, inputs) if of_steering or any(of_edges) else [None] * 3
        to_force = g if of_force else None
        return to_u, to_previous, None, to_kernel, to_steering, to_weights, to_force, *to_edges, None, None, None


def _plain(x: Tensor) -> Tensor:
    """Under autocast it may come in half precision."""
    return x.float().contiguous()


def _version(x: Tensor) -> int:
    return 0 if x.is_inference() else x._version
