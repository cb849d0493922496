"""The path of each node's features through a network, ready to draw."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from engine.analysis.energy import dirichlet_energy, mean_square
from engine.analysis.projection import Projection, aligned, moments
from engine.data.sampling import Sample, sample_graph
from engine.models.network import Network

MAX_NODES = 5000
MAX_POINTS = 1_000_000  # nodes × layers, which sets what the browser is sent


@dataclass(frozen=True)
class Trajectories:
    """The points are the sample's nodes and then the CNs that are not among them. Layer 0 is the encoder's output."""

    sample: Sample
    plane: np.ndarray  # [layers + 1, points, 2]
    space: np.ndarray  # [layers + 1, points, 3]
    names: list[str]
    labels: np.ndarray
    predicted: np.ndarray  # for the sample's nodes
    is_cn: np.ndarray
    shared: bool  # whether one projection serves every layer
    variance_shown: list[float]  # the share of each layer's variance that lies in the plane
    energy: list[float]  # this and the next are over all of the graph's own nodes and edges
    mean_square: list[float]


@torch.no_grad()
def trace(network: Network, data: Data) -> Trajectories:
    """Layers in one basis share one projection. Others get their own, turned to match the layer before."""
    graph, wiring = network.inputs.graph, network.wiring
    sample = sample_graph(data, min(MAX_NODES, MAX_POINTS // (network.settings["layers"] + 1)))
    nodes = torch.from_numpy(sample.nodes)
    further = ~torch.isin(wiring.cns, nodes)
    rows = torch.cat([nodes, wiring.cns[further]])
    shared = _shared_projection(network, nodes) if network.one_basis else None
    points, shown, energy, squares = [], [], [], []

    def record(state: Tensor) -> None:
        x = state[rows].double()
        own = x[: len(nodes)]
        points.append(projected := (shared or Projection.principal(*moments(own)))(x))
        variance = float(own.var(dim=0).sum())
        shown.append(float(projected[: len(nodes), :2].var(dim=0).sum()) / variance if variance else 1.0)
        energy.append(dirichlet_energy(graph, state[: graph.size]))
        squares.append(mean_square(state[: graph.size]))

    logits = network(watch=record)
    plane, space = ([layer[:, :dimensions] for layer in points] for dimensions in (2, 3))
    if not shared:
        plane, space = (list(accumulate(path, lambda before, layer: aligned(layer, before))) for path in (plane, space))
    return Trajectories(
        sample=sample,
        plane=torch.stack(plane).numpy(),
        space=torch.stack(space).numpy(),
        names=[f"Node {row}" if row < graph.size else f"Added CN {row - graph.size}" for row in rows.tolist()],
        labels=torch.cat([data.y[nodes], wiring.cn_class[further]]).numpy(),
        predicted=logits[nodes].argmax(dim=1).numpy(),
        is_cn=torch.isin(rows, wiring.cns).numpy(),
        shared=shared is not None,
        variance_shown=shown,
        energy=energy,
        mean_square=squares,
    )


def _shared_projection(network: Network, nodes: Tensor) -> Projection:
    """The directions in which nodes differ most, over all layers. It takes a pass of its own, so no layer is kept."""
    centres, scatter = [], torch.zeros((), dtype=torch.float64)

    def add(state: Tensor) -> None:
        nonlocal scatter
        centre, about_centre = moments(state[nodes].double())
        centres.append(centre)
        scatter = scatter + about_centre

    network(watch=add)
    return Projection.principal(torch.stack(centres).mean(dim=0), scatter)
