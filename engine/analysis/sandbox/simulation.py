"""The models' equations without training: one channel, K = 1, and a velocity that is given."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.sparse import csr_array
from torch import Tensor

from engine.analysis.lanczos import quadrature, random_signs
from engine.analysis.sandbox.frames import frame_stride
from engine.dynamics.equations import EQUATIONS, Equation
from engine.dynamics.fluxes import SOFTNESS, advection_flux, burgers_flux
from engine.dynamics.graph import Graph
from engine.dynamics.schemes import Upwind
from engine.probe.energy import dirichlet_energy, mass

SHOWN = ("diffusion", "wave", "advection", "burgers")
FRAMES = 100
BLOWN_UP = 1e6
LONGEST_STEP = 1e6  # an equation that is stable even here has no limit


@dataclass(frozen=True)
class Simulation:
    """It ends early if the values blow up."""

    stride: int  # the steps between two frames
    values: np.ndarray  # [frames, nodes]
    mass: list[float]
    energy: list[float]


@dataclass(frozen=True, eq=False)
class _Prescribed(Upwind):
    """The models' scheme, with a velocity for each edge in place of the one that they take from the slope."""

    velocity: Tensor | None = None

    def transport(self, u: Tensor, z: Tensor, slope: Tensor) -> Tensor:
        if self.velocity is None:
            return super().transport(u, z, slope)
        flux = burgers_flux if self.burgers else advection_flux
        return self.graph.divergence(flux(self.graph, u, self.velocity))


def simulate(
    graph: Graph,
    equation: str | Equation,
    start: Tensor,
    velocity: Tensor | None,
    h: float,
    steps: int,
    alpha: float = 0.0,
) -> Simulation:
    """A velocity of None is the models' own, which points downhill. Only a mix has an `alpha`."""
    terms, stride, kernel = _named(equation), frame_stride(steps, FRAMES), start.new_ones(1, 1)
    scheme = _Prescribed(graph, terms.weights(h, alpha), terms.burgers, velocity=velocity)
    u, previous, frames = start, start, [start]
    for step in range(1, steps + 1):
        u, previous = scheme.step(u, previous, kernel), u
        if not u.abs().max() < BLOWN_UP:
            break
        if step % stride == 0:
            frames.append(u)
    return Simulation(
        stride,
        torch.stack(frames)[..., 0].numpy(),
        [mass(graph, frame) for frame in frames],
        [dirichlet_energy(graph, frame) for frame in frames],
    )


def step_limit(
    graph: Graph, equation: str | Equation, velocity: Tensor | None, height: float, alpha: float = 0.0
) -> float:
    """Past this step, diffusion and the wave blow up, and transport takes more from a node than the node has.

    In a mix the terms add up: the roughest pattern grows once a step takes over 2 (1 + inertia) times its size from it.
    """
    if not len(graph.source):
        return math.inf
    terms, top = _named(equation), _top_frequency(graph)
    outflow = _fastest_outflow(graph, velocity, height, top) * (height if terms.burgers else 1)

    def excess(h: float) -> float:
        inertia, diffusion, transport = (float(weight or 0) for weight in terms.weights(h, alpha))
        return diffusion * top + 2 * transport * outflow - 2 * (1 + inertia)

    return float(brentq(excess, 0, LONGEST_STEP)) if excess(LONGEST_STEP) > 0 else math.inf


def _named(equation: str | Equation) -> Equation:
    return EQUATIONS[equation] if isinstance(equation, str) else equation


def _fastest_outflow(graph: Graph, velocity: Tensor | None, height: float, top: float) -> float:
    """The largest share of a node's value that leaves it in a step of 1."""
    if velocity is None:  # at most 1 on each edge, and like a diffusion ten times as strong where the slope is small
        as_diffusion = top / 2 * height * float(graph.scale.max()) / SOFTNESS
        return max(as_diffusion, float((graph.degree / (graph.degree + 1)).max()))
    leaving = graph.collect(velocity.relu(), graph.source) + graph.collect((-velocity).relu(), graph.target)
    return float((graph.scale**2 * leaving).max())


def _top_frequency(graph: Graph) -> float:
    ends, edges = torch.stack([graph.source, graph.target]), torch.arange(len(graph.source))
    entries = graph.scale[ends, 0] * graph.root_weight.T * torch.tensor([[1], [-1]])
    places = edges.repeat(2).numpy(), ends.flatten().numpy()
    gradient = csr_array((entries.flatten().numpy(), places), shape=(len(edges), graph.size))
    return quadrature(csr_array(gradient.T @ gradient), random_signs(graph.size, 2), 100).extremes[1]
