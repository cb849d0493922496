"""Positions for drawing a graph. They come from its edges alone, never from features or labels."""

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import shortest_path

from engine.data.sampling import Sample

MAX_NODES = 3000  # the springs cost nodes² a step
PIVOTS = 50
SPRING_WORK = 60_000  # nodes × steps


def lay_out(sample: Sample) -> np.ndarray:
    """[nodes, 2]. The largest component fills the unit disc, and the others stand in a ring about it."""
    graph = nx.empty_graph(len(sample.nodes))
    graph.add_edges_from(sample.edges.tolist())
    largest, *others = (sorted(nodes) for nodes in sorted(nx.connected_components(graph), key=len, reverse=True))
    positions = np.zeros((len(graph), 2))
    positions[largest] = _component(graph, largest)
    radii = 0.8 * np.sqrt(np.array([len(nodes) for nodes in others]) / len(largest))
    angles = 2 * np.pi * (radii.cumsum() - radii / 2) / (radii.sum() or 1)
    for nodes, radius, angle in zip(others, radii, angles, strict=True):
        centre = (1.08 + radius) * np.array([np.cos(angle), np.sin(angle)])
        positions[nodes] = centre + radius * _component(graph, nodes)
    return positions


def _component(graph: nx.Graph, nodes: list[int]) -> np.ndarray:
    if len(nodes) == 1:
        return np.zeros((1, 2))
    part = nx.relabel_nodes(graph.subgraph(nodes), {node: place for place, node in enumerate(nodes)})
    start = dict(enumerate(_pivot_scaling(part)))
    placed = nx.spring_layout(part, pos=start, iterations=min(100, SPRING_WORK // len(nodes)), seed=0)
    positions = np.array([placed[place] for place in range(len(nodes))])
    return positions / np.linalg.norm(positions, axis=1).max()


def _pivot_scaling(graph: nx.Graph) -> np.ndarray:
    """A start in the unit square that keeps hop distances to some pivot nodes, so that few spring steps are needed."""
    size = len(graph)
    adjacency = nx.to_scipy_sparse_array(graph, nodelist=range(size), dtype=float)
    pivots = np.linspace(0, size - 1, min(PIVOTS, size)).astype(int)
    squares = shortest_path(adjacency, unweighted=True, indices=pivots).T ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    start = np.linalg.svd(centred, full_matrices=False).U[:, :2]
    start = (start - start.min(axis=0)) / np.ptp(start)
    return start + 0.01 * np.random.RandomState(0).rand(size, 2)  # parts nodes that have the same distances
