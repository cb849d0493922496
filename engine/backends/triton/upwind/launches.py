"""The upwind kernels on one graph, with the arrays that they need. Nothing here knows of autograd."""

from math import prod
from typing import NamedTuple

import torch
import triton
from torch import Tensor

from engine.backends.triton.upwind import kernels, tiles
from engine.dynamics.schemes import Upwind

_ROWS = 32  # of a program that takes its nodes or edges in order


class Inputs(NamedTuple):
    """Of one step, all contiguous."""

    u: Tensor
    previous: Tensor | None
    z: Tensor
    kernel: Tensor
    steering: Tensor | None


class Parts(NamedTuple):
    """What `step_gradients` leaves of the gradients of the weights and of K, for one layer or several."""

    weights: Tensor
    left: Tensor
    right: Tensor | None = None

    def of(self, layer: int) -> "Parts":
        return Parts(self.weights[layer], self.left[layer], None if self.right is None else self.right[layer])

    def totals(self) -> tuple[Tensor, Tensor]:
        """For each layer's K, and for the weights that they share."""
        with torch.autocast(self.left.device.type, enabled=False):
            matrices = self.left if self.right is None else self.left.mT @ self.right
        return matrices.sum(dim=1), self.weights[..., :3].sum(dim=(0, 1))


class Launcher:
    """`weights` holds the scheme's three, on the device."""

    def __init__(self, scheme: Upwind, weights: Tensor, channels: int) -> None:
        self.scheme, self.weights, self.channels = scheme, weights, channels
        self.rows, self.tuning = tiles.rows_of(scheme.graph), tiles.tuning_for(scheme.graph.size)
        self.is_wide, self.diffuses = channels > tiles.WIDEST, scheme.weights.diffusion is not None
        block = min(max(triton.next_power_of_2(channels), 16), tiles.WIDEST)
        self._widths, self._blocks = {"C": channels, "BLOCK": block}, triton.cdiv(channels, block)
        weight = scheme.graph.weight if self.rows.is_weighted else None
        source = None if scheme.directions is None else scheme.graph.source
        by_edge = weight, scheme.conductance, scheme.speed, source, scheme.directions
        self._by_edge = [None if x is None else x.detach().contiguous() for x in by_edge]
        terms = self.diffuses, scheme.weights.transport is not None, scheme.burgers
        graph = self.rows.scale, self.rows.columns, self.rows.edges, *self._by_edge
        self._shared = weights, *graph, float(scheme.softness), *terms, channels, block

    def project(self, u: Tensor, kernel: Tensor) -> Tensor:
        z = torch.empty_like(u)
        if self.is_wide:  # with `out`, autocast leaves a product alone
            return torch.mm(u, kernel, out=z).mul_(self.rows.scale)
        kernels.project[triton.cdiv(len(u), _ROWS),](u, kernel, self.rows.scale, z, len(u), **self._widths, SLOTS=_ROWS)
        return z

    def step(self, inputs: Inputs, force: Tensor | None, next_kernel: Tensor | None, next_z: Tensor | None) -> Tensor:
        (u, previous, z, kernel, steering), tile = inputs, self.tuning.forward
        table, count, _ = self.rows.slots(tile)
        out, slopes = torch.empty_like(u), torch.empty_like(u) if self.is_wide and self.diffuses else None
        given = u, previous, z, None if self.is_wide else kernel, steering, force, next_kernel
        kernels.step[count, self._blocks](*given, out, next_z, slopes, table, count, *self._shared, **tile.keywords)
        return out if slopes is None else out.addmm_(slopes, kernel.T)

    def parts(self, layers: int) -> Parts:
        return Parts(*(self.weights.new_empty(layers, *shape) for shape in self._part_shapes()))

    def bytes_of_parts(self) -> int:
        return 4 * sum(map(prod, self._part_shapes()))

    def gradients(self, g: Tensor, inputs: Inputs, parts: Parts) -> tuple[Tensor, Tensor | None]:
        """Of u and `previous`. It fills `parts`."""
        (u, previous, z, kernel, steering), tile = inputs, self.tuning.backward
        table, count, _ = self.rows.slots(tile)
        to = torch.empty_like(u), None if previous is None else torch.empty_like(u)
        given = g, u, previous, z, None if self.is_wide else kernel, steering
        kernels.step_gradients[self._programs(), self._blocks](
            *given, *to, *parts, table, count, *self._shared, **tile.keywords
        )
        return to

    def all_gradients(self, g: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor | None, Tensor, Tensor]:
        """Of u, `previous`, K and the weights, for a step on its own."""
        if not self.is_wide:
            to_states = self.gradients(g, inputs, (parts := self.parts(1)).of(0))
            to_kernels, to_weights = parts.totals()
            return *to_states, to_kernels[0], to_weights
        spread, to_z, sums = torch.empty_like(g), torch.empty_like(g), g.new_empty(self._programs() * self._blocks, 4)
        to_u, to_previous = self.gradients(g, inputs, Parts(sums, spread, to_z))
        to_kernel, to_weights = torch.zeros_like(inputs.kernel), sums[:, :3].sum(dim=0)
        if self.diffuses:
            to_kernel.addmm_(spread.T, inputs.z)
            to_weights[1].sub_((to_kernel * inputs.kernel).sum())
            to_kernel.mul_(factor := -self.weights[1])
            to_z.addmm_(spread, factor * inputs.kernel)
        to_z.mul_(self.rows.scale)
        return to_u.addmm_(to_z, inputs.kernel.T), to_previous, to_kernel.addmm_(inputs.u.T, to_z), to_weights

    def edge_gradients(self, g: Tensor, inputs: Inputs) -> tuple[Tensor | None, ...]:
        """Of B, the conductance and the speed."""
        (u, _, z, kernel, steering), graph = inputs, self.scheme.graph
        weight, conductance, speed, _, directions = self._by_edge
        programs = triton.cdiv(edges := len(graph.source), _ROWS)
        y = None if conductance is None else torch.mm(z, kernel.T, out=torch.empty_like(z))
        to = [None if x is None else torch.empty_like(x) for x in (conductance, speed)]
        by_program = None if steering is None else g.new_empty(programs, *steering.shape)
        by_edge = graph.source.contiguous(), graph.target.contiguous(), weight, speed, directions
        kernels.edge_gradients[programs,](
            *(g, u, z, y, steering, *to, by_program, self.weights, self.rows.scale, *by_edge),
            *(float(self.scheme.softness), edges, self.scheme.burgers),
            **self._widths,
            EDGES=_ROWS,
        )
        return None if by_program is None else by_program.sum(dim=0), *to

    def _programs(self) -> int:
        count = self.rows.slots(self.tuning.backward).tiles
        return count if self.is_wide else min(self.tuning.programs or count, count)

    def _part_shapes(self) -> list[tuple[int, ...]]:
        programs, (table, _, groups) = self._programs(), self.rows.slots(self.tuning.backward)
        if self.tuning.programs:
            return [(programs, 4), (programs, self.channels, self.channels)]
        factor = (1 + self.diffuses) * groups, table.shape[1] // groups, self.channels
        return [(programs, 4), factor, factor]
