"""How smooth node features are."""

from torch import Tensor

from engine.dynamics.graph import Graph

CHANNELS_AT_ONCE = 8  # bounds the edge-sized temporaries


def dirichlet_energy(graph: Graph, x: Tensor) -> float:
    """‖Gx‖² / nodes = tr(xᵀ(I − P)x) / nodes. It is zero when x is √(degree + 1) times a constant on each component.

    The sum is in float64, where the squares of vanishing and exploding features still fit.
    """
    parts = x.split(CHANNELS_AT_ONCE, dim=1)
    return sum(float(graph.gradient(part.double()).square().sum()) for part in parts) / graph.size


def mean_square(x: Tensor) -> float:
    """‖x‖² / nodes."""
    return float(x.double().square().sum()) / len(x)
