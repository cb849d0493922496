"""The equations without training: a bump under four of them or under a mix, and features that flock about their CNs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch_geometric.data import Data

from engine.analysis.sandbox.flocking import NUDGE, flock, flock_curves, flock_step_limit
from engine.analysis.sandbox.frames import stable_step
from engine.analysis.sandbox.mixing import MIXES, part_step
from engine.analysis.sandbox.simulation import SHOWN, Simulation, simulate, step_limit
from engine.analysis.sandbox.worlds import FIELDS, WORLDS, World, placed
from engine.analysis.trajectories import trace
from engine.api.data.datasets import open_dataset
from engine.api.data.drawing import drawn_sample
from engine.data.sampling import Sample, subgraph
from engine.figures.depth.player import Panel, trajectory_panel
from engine.options import Settings

__all__ = [
    "FIELDS",
    "MIXES",
    "WORLDS",
    "Flocking",
    "Simulation",
    "World",
    "bump_limits",
    "drawn_world",
    "flocking_limit",
    "mix_limit",
    "simulate_bump",
    "simulate_flocking",
    "simulate_mix",
    "stable_step",
]


@dataclass(frozen=True)
class Flocking:
    """The flow without a potential, and in a double well."""

    panels: list[Panel]  # for the player
    curves: dict[str, tuple[dict[str, Sequence[float | None]], bool]]  # by title, with whether the axis is logarithmic
    stride: int  # the steps between two frames
    nudge_growth: float | None  # where the start is stationary: the factor by which a nudge away from it grew


def drawn_world(sample: Sample, positions: np.ndarray) -> World:
    """A dataset's drawing, for use in place of one of WORLDS."""
    return placed(positions, sample.edges)


def simulate_bump(world: World, field: str, width: float, h: float, steps: int) -> dict[str, Simulation]:
    """By equation. `field` is the velocity, one of FIELDS."""
    graph, start, velocity = world.graph, world.bump(width), world.velocity(field)
    return {name: simulate(graph, name, start, velocity, h, steps) for name in SHOWN}


def bump_limits(world: World, field: str) -> dict[str, float]:
    """By equation, the longest stable step."""
    graph, velocity = world.graph, world.velocity(field)
    return {name: step_limit(graph, name, velocity, 1.0) for name in SHOWN}


def simulate_mix(
    world: World, field: str, width: float, h: float, steps: int, pair: tuple[str, str], alpha: float
) -> tuple[Simulation, Simulation, Simulation]:
    """The equation at α = 0 alone, the mix, and the equation at α = 1 alone. `pair` is a key of MIXES."""
    graph, start, velocity = world.graph, world.bump(width), world.velocity(field)
    at_one, at_zero = (simulate(graph, part, start, velocity, part_step(part, h), steps) for part in pair)
    return at_zero, simulate(graph, MIXES[pair], start, velocity, h, steps, alpha), at_one


def mix_limit(world: World, field: str, pair: tuple[str, str], alpha: float) -> float:
    """The longest stable step."""
    return step_limit(world.graph, MIXES[pair], world.velocity(field), 1.0, alpha)


def simulate_flocking(
    settings: Settings, per_class: int, delta: float, h: float, steps: int, signed: bool, constant: bool
) -> Flocking:
    """On the part of the graph that is drawn. `signed` chooses the Laplacian, and `constant` the start.

    Under signed degrees a constant is stationary, so a third flow starts just beside it.
    """
    data = _drawn_part(settings)
    runs = {"No potential": flock(data, per_class, 0.0, h, steps, signed, constant)}
    nudged = flock(data, per_class, 0.0, h, steps, signed, constant, NUDGE) if signed and constant else None
    if nudged:
        runs["No potential, nudged"] = nudged
    runs["Double well"] = in_well = flock(data, per_class, delta, h, steps, signed, constant)
    panels = [
        trajectory_panel(name, trace(run.forward_pass, "feature space"), stride=run.stride)
        for name, run in runs.items()
    ]
    growth = nudged.deviations[-1] / nudged.deviations[0] if nudged else None
    return Flocking(panels, flock_curves(runs), in_well.stride, growth)


def flocking_limit(settings: Settings, per_class: int, signed: bool) -> float:
    """The longest stable step."""
    return flock_step_limit(_drawn_part(settings), per_class, signed)


def _drawn_part(settings: Settings) -> Data:
    return subgraph(open_dataset(settings), drawn_sample(settings))
