"""First-order spectral rewiring (Karhadkar, Banerjee and Montúfar 2023)."""

import numpy as np

from engine.dynamics.neighbourhoods import NeighbourSets, links_of
from engine.nn import checks
from engine.nn.rewiring import Changes, Rewiring, pairs, steps_for

FIRST_ITERATIONS = 200


class FoSR(Rewiring):
    """Add the edges that widen the spectral gap most, to first order: `share` as many as a component has.

    With x the second eigenvector of D^(-1/2) A D^(-1/2), each step adds the edge that makes
    x_u x_v / √((1 + d_u)(1 + d_v)) least. One power iteration then brings x up to date.

    Args:
        share: The edges to add, as a share of those that a component has.

    >>> import torch
    >>> from torch_geometric.data import Data
    >>> path = Data(edge_index=torch.tensor([[0, 1, 1, 2, 2, 3], [1, 0, 2, 1, 3, 2]]), num_nodes=4)
    >>> FoSR(share=0.3)(path).edge_index
    tensor([[0, 0, 1, 1, 2, 2, 3, 3],
            [1, 3, 0, 2, 1, 3, 0, 2]])
    """

    most_edges = 200_000

    def __init__(self, share: float = 0.1) -> None:
        self.share = checks.number("share", share)

    def of_component(self, edges: np.ndarray, size: int) -> Changes:
        matrix, added = links_of(edges, size).astype(float), pairs([])
        neighbours, degrees = NeighbourSets(matrix), matrix.sum(axis=1)

        def iterated(x: np.ndarray) -> np.ndarray:
            root = np.sqrt(degrees)
            x = x - (x @ root) / degrees.sum() * root
            y = x / root
            x = x + (matrix @ y + np.bincount(added.ravel(), y[added[:, ::-1].ravel()], size)) / root
            return x / np.linalg.norm(x)

        x = np.random.RandomState(0).uniform(-1, 1, size)
        for _ in range(FIRST_ITERATIONS):
            x = iterated(x)
        for _ in range(min(steps_for(self.share, edges), size * (size - 1) // 2 - len(edges))):
            u, v = least_product(x / np.sqrt(degrees + 1), neighbours)
            neighbours[u].add(v)
            neighbours[v].add(u)
            degrees[[u, v]] += 1
            added = np.vstack([added, (u, v)])
            x = iterated(x)
        return Changes(added, pairs([]))


def least_product(y: np.ndarray, neighbours: NeighbourSets) -> tuple[int, int]:
    """The two nodes, not yet joined, whose product of y is least. The search widens from the ends of y's range."""
    order, width = y.argsort(), 2
    while True:
        low, high = order[:width].tolist(), order[-width:].tolist()
        free = ((y[u] * y[v], u, v) for u in low for v in high if u != v and v not in neighbours[u])
        product, u, v = min(free, default=(np.inf, 0, 0))
        if width >= len(y):
            return u, v
        least_outside = min(y[order[width]] * y[order[-1]], y[order[0]] * y[order[-width - 1]], 0)
        if product <= least_outside:
            return u, v
        width *= 2
