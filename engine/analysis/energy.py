"""How smooth node features are. Sums are in float64, where the squares of extreme features still fit."""

import torch
from torch import Tensor

from engine.dynamics.graph import Graph
from engine.dynamics.signed import SignedGraph

VALUES_AT_ONCE = 1 << 19  # bounds the edge-sized temporaries


def dirichlet_energy(graph: Graph, x: Tensor) -> float:
    """‖Gx‖² / nodes = tr(xᵀ(I − P)x) / nodes. It is zero when x is √(degree + 1) times a constant on each component."""
    return sum(float(graph.gradient(part).square_().sum()) for part in _parts(graph, x)) / graph.size


def cosine_distance(graph: Graph, x: Tensor) -> float | None:
    """The mean of 1 − cos between neighbours. A zero vector has no direction, so its edges are left out."""
    first, second = graph.ends(torch.linalg.vector_norm(x, dim=1, dtype=torch.float64))
    if not (counted := first * second > 0).any():
        return None
    products = sum(torch.linalg.vecdot(*graph.ends(part)) for part in _parts(graph, x))
    return max(float(1 - (products / (first * second))[counted].mean()), 0.0)


def signed_energy(signed: SignedGraph, x: Tensor) -> float:
    """tr(xᵀL_c x) / nodes = Σ â_ij ‖x_i − x_j‖² / nodes over the edges, with L_c = diag(Â_c 1) − Â_c."""
    degree = signed.propagate(torch.ones(len(x), 1, dtype=torch.float64))
    return sum(
        float((part * (degree * part - signed.propagate(part))).sum()) for part in _parts(signed.graph, x)
    ) / len(x)


def well_energy(x: Tensor) -> float:
    """Σ (1 − x²)² / (4 nodes). Half the signed energy plus δ times this is the Ginzburg–Landau energy."""
    return float((1 - x.double().square()).square().sum()) / (4 * len(x))


def mass(graph: Graph, x: Tensor) -> float:
    """Σ x_i √(degree + 1), over all channels."""
    return float((x.sum(dim=1, keepdim=True, dtype=torch.float64) / graph.scale).sum())


def _parts(graph: Graph, x: Tensor) -> map:
    channels = max(VALUES_AT_ONCE // (len(graph.source) + 1), 8)
    return map(Tensor.double, x.split(channels, dim=1))
