"""Stochastic discrete Ricci flow (Topping et al. 2022, Algorithm 1), with its temperature at the greedy limit."""

from collections.abc import Iterable, Iterator
from functools import partial
from heapq import heappop, heappush
from itertools import takewhile

import numpy as np

from engine.dynamics.curvature import balanced_forman
from engine.dynamics.neighbourhoods import NeighbourSets, links_of
from engine.errors import OrreryError
from engine.nn import checks
from engine.nn.rewiring import Changes, Rewiring, pairs, steps_for

Edge = tuple[int, int]

MOST_PATHS = 20_000_000  # Σ d_i d_j over a component's edges, which is what counting 4-cycles costs
CANDIDATES = 8  # of those that close a triangle, and of those that close a 4-cycle
MOST_GAIN = 4  # in a node's degree. Unbounded, the flow spends every step on one hub of its own making


class SDRF(Rewiring):
    """Support the most negatively curved edges, in `share` as many steps as a component has edges.

    A step adds the edge that raises the lowest balanced Forman curvature most, of a seeded sample of candidates. It
    then removes the original edge with the highest, if that is above `bound`. The flow ends once none is negative.

    Args:
        share: The steps to take, as a share of a component's edges.
        bound: The curvature above which an original edge may be removed.

    >>> import torch
    >>> from torch_geometric.data import Data
    >>> two_stars = torch.tensor([[0, 0, 0, 1, 1], [1, 2, 3, 4, 5]])
    >>> data = Data(edge_index=torch.cat([two_stars, two_stars.flip(0)], dim=1), num_nodes=6)
    >>> data.num_edges, SDRF(share=0.2, bound=2)(data).num_edges
    (10, 12)
    """

    most_edges = 100_000

    def __init__(self, share: float = 0.1, bound: float = 0.5) -> None:
        self.share, self.bound = checks.number("share", share), bound

    def of_component(self, edges: np.ndarray, size: int) -> Changes:
        if (paths := np.bincount(edges.ravel())[edges].prod(axis=1).sum()) > MOST_PATHS:
            raise OrreryError(
                f"This graph is too dense for SDRF: the products of its edges' degrees add up to {paths:,}, and the "
                f"limit is {MOST_PATHS:,}. Try fosr or virtual-node."
            )
        flow, random = _Flow(edges, size), np.random.RandomState(0)
        before = flow.first_edges
        for _ in range(steps_for(self.share, edges)):
            if not (support := flow.best_support(random)):
                break
            flow.toggle(support)
            # A step that could undo an earlier one would be repeated for ever.
            highest = next((edge for edge in flow.ranked(-1) if edge in before), None)
            if highest and flow.curvature[highest] > self.bound:
                flow.toggle(highest)
        return Changes(pairs(sorted(flow.curvature.keys() - before)), pairs(sorted(before - flow.curvature.keys())))


class _Flow:
    """A graph whose curvatures are kept up to date as its edges come and go."""

    def __init__(self, edges: np.ndarray, size: int) -> None:
        self.neighbours, self.curvature = NeighbourSets(links_of(edges, size)), dict[Edge, float]()
        self._most_degrees: list[int] = (np.bincount(edges.ravel()) + MOST_GAIN).tolist()
        self._heaps: dict[int, list[tuple[float, Edge]]] = {1: [], -1: []}
        self._measure(map(tuple, edges.tolist()))
        self.first_edges = set(self.curvature)

    def ranked(self, sign: int) -> Iterator[Edge]:
        """From the lowest curvature, or with −1 the highest. An edge that is passed over waits for its next update."""
        heap = self._heaps[sign]
        while heap:
            if self.curvature.get(heap[0][1]) == sign * heap[0][0]:  # or else it is out of date
                yield heap[0][1]
            heappop(heap)

    def best_support(self, random: np.random.RandomState) -> Edge | None:
        """For the most negative edge that can still be given one."""
        for edge in takewhile(lambda edge: self.curvature[edge] < 0, self.ranked(1)):
            if candidates := self._candidates(edge, random):
                return max(candidates, key=partial(self._curvature_with, edge))
        return None

    def _candidates(self, edge: Edge, random: np.random.RandomState) -> list[Edge]:
        def has_room(node: int) -> bool:
            return len(self.neighbours[node]) < self._most_degrees[node]

        def some(end: int, other: int) -> list[int]:
            nodes = sorted(filter(has_room, self.neighbours[end] - self.neighbours[other] - {other}))
            return [nodes[place] for place in random.permutation(len(nodes))[: CANDIDATES // 2]]

        i, j = edge
        by_i, by_j = some(i, j), some(j, i)
        squares = [(u, v) for u in by_i for v in by_j if v not in self.neighbours[u]]
        triangles = [(u, j) for u in by_i if has_room(j)] + [(i, v) for v in by_j if has_room(i)]
        return [pair for pair in triangles + squares[:CANDIDATES] if (min(pair), max(pair)) not in self.first_edges]

    def _curvature_with(self, edge: Edge, candidate: Edge) -> float:
        self._flip(*candidate)
        found = balanced_forman(self.neighbours, *edge)
        self._flip(*candidate)
        return found

    def toggle(self, edge: Edge) -> None:
        """Only the edges at its ends, and those opposite it in a 4-cycle, change their curvature."""
        u, v = sorted(edge)
        self._flip(u, v)
        self.curvature.pop((u, v), None)
        near = [(end, k) for end in edge for k in self.neighbours[end]]
        opposite = [(k, w) for k in self.neighbours[u] for w in self.neighbours[k] & self.neighbours[v]]
        self._measure({(min(pair), max(pair)) for pair in near + opposite})

    def _flip(self, u: int, v: int) -> None:
        self.neighbours[u] ^= {v}
        self.neighbours[v] ^= {u}

    def _measure(self, edges: Iterable[Edge]) -> None:
        for edge in edges:
            value = self.curvature[edge] = balanced_forman(self.neighbours, *edge)
            for sign, heap in self._heaps.items():
                heappush(heap, (sign * value, edge))
