"""Score a graph's own edges as bottlenecks, and rank them. Weights and signs are ignored."""

from dataclasses import dataclass

import numpy as np
from torch_geometric.data import Data

from engine.analysis.resistance import resistances
from engine.analysis.squashing import forman_curvature
from engine.data.graphs import undirected_edges
from engine.data.sampling import MAX_COPIES
from engine.dynamics.curvature import balanced_forman
from engine.dynamics.matrices import adjacency
from engine.dynamics.neighbourhoods import NeighbourSets

WORSE = {"balanced": -1, "resistance": 1, "load": 1, "forman": -1}  # the direction in which each measure gets worse
MAX_EDGES = 50_000
MAX_PATHS = 1e8  # Σ d_i d_j over the edges, which is what counting 4-cycles costs


@dataclass(frozen=True)
class EdgeScores:
    edges: np.ndarray  # [edges, 2]
    values: dict[str, np.ndarray]  # by the names in WORSE
    note: str  # how resistance and load were estimated, or "" if they are exact

    def badness(self, measure: str) -> np.ndarray:
        """Higher is worse. The load breaks ties: every bridge has resistance 1, but few matter."""
        digits = 2 if self.note and measure == "resistance" else 6
        return WORSE[measure] * self.values[measure].round(digits) + 1e-8 * np.log1p(self.values["load"].round(6))

    def worst(self, measure: str, count: int) -> np.ndarray:
        """Positions in `edges`, the worst first."""
        return np.argsort(-self.badness(measure), kind="stable")[:count]


def sampled_edges(data: Data) -> tuple[np.ndarray, str]:
    """The edges as [edges, 2], or some of them and a note that says so."""
    edges = undirected_edges(data).T.numpy()
    if "copy_size" in data:
        return edges[edges[:, 0] < MAX_COPIES * data.copy_size], f"The first {MAX_COPIES} copies stand for all."
    shuffled = edges[np.random.RandomState(0).permutation(len(edges))[:MAX_EDGES]]
    paths = np.bincount(edges.ravel())[shuffled].prod(axis=1).cumsum()
    if (count := int(paths.searchsorted(MAX_PATHS)) + 1) > len(edges) and len(edges) <= MAX_EDGES:
        return edges, ""
    return shuffled[:count], f"A sample: {len(shuffled[:count]):,} of {len(edges):,} edges, at random."


def edge_scores(data: Data, edges: np.ndarray, per_class: int = 0) -> EdgeScores:
    """In the graph that holds this many CNs for each class."""
    links = adjacency(data, per_class).astype(bool)
    neighbours, (resistance, load, note) = NeighbourSets(links), resistances(links, edges)
    balanced = np.array([balanced_forman(neighbours, i, j) for i, j in edges.tolist()])
    forman = forman_curvature(data, edges, per_class)
    return EdgeScores(edges, {"balanced": balanced, "resistance": resistance, "load": load, "forman": forman}, note)
