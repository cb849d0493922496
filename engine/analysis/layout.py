"""Positions for drawing a graph. Unless it lies in a plane, they come from its edges alone."""

from functools import cache

import networkx as nx
import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch.nn.functional import normalize, pad

from engine.data.sampling import Sample

MAX_NODES = 3000  # the springs cost nodes² a step
PIVOTS = 50
MANY_NODES = 500  # from here on, NetworkX's springs take seconds
SPRING_STEPS, ROWS_AT_ONCE, SOFTENING = 60, 512, 0.01
ROUGH_STEPS, TURNS = 50, 8  # in the first steps, the nodes take turns to repel the rest


def lay_out(sample: Sample) -> np.ndarray:
    """[nodes, 2]. The largest component fills the unit disc, and the others stand in a ring about it."""
    if sample.places is not None:
        centred = sample.places - (sample.places.max(axis=0) + sample.places.min(axis=0)) / 2
        return centred.astype(float) / (np.abs(centred).max() or 1)
    graph = nx.empty_graph(len(sample.nodes))
    graph.add_edges_from(sample.edges.tolist())
    largest, *others = (sorted(nodes) for nodes in sorted(nx.connected_components(graph), key=len, reverse=True))
    positions = np.zeros((len(graph), 2))
    component = cache(_component)  # small components are mostly alike
    positions[largest] = _component(_edges_among(graph, largest))
    radii = 0.8 * np.sqrt(np.array([len(nodes) for nodes in others]) / len(largest))
    angles = 2 * np.pi * (radii.cumsum() - radii / 2) / (radii.sum() or 1)
    for nodes, radius, angle in zip(others, radii, angles, strict=True):
        centre = (1.08 + radius) * np.array([np.cos(angle), np.sin(angle)])
        positions[nodes] = centre + radius * component(_edges_among(graph, nodes))
    return positions


def _edges_among(graph: nx.Graph, nodes: list[int]) -> tuple[tuple[int, int], ...]:
    """A component's, by their ends' places in `nodes`."""
    places = {node: place for place, node in enumerate(nodes)}
    return tuple((places[first], places[second]) for first, second in graph.edges(nodes))


def _component(edges: tuple[tuple[int, int], ...]) -> np.ndarray:
    if not edges:
        return np.zeros((1, 2))
    start = _pivot_scaling(part := nx.Graph(edges))
    if len(part) < MANY_NODES:
        placed = nx.spring_layout(part, pos=dict(enumerate(start)), iterations=100, seed=0)
        positions = np.array([placed[place] for place in range(len(part))])
    else:
        positions = _springs(start, np.array(edges))
    return positions / np.linalg.norm(positions, axis=1).max()


def _springs(start: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Fruchterman and Reingold's forces as matrix products, in units of an edge's natural length."""
    x, (first, second) = torch.from_numpy(start - 0.5).float() * len(start) ** 0.5, torch.from_numpy(edges).T
    shuffled = torch.from_numpy(np.random.RandomState(0).permutation(len(start)))
    for step, reach in enumerate(np.geomspace(0.1 * len(start) ** 0.5, 0.1, SPRING_STEPS)):
        turns = TURNS if step < ROUGH_STEPS else 1
        repelling = shuffled[step % turns :: turns]
        squares, with_ones = x.square().sum(dim=1, keepdim=True), pad(x, (0, 1), value=1)
        rows = torch.cat([with_ones, squares], dim=1)  # times `columns`, they give the softened squared distances
        columns = torch.cat([-2 * x, squares + SOFTENING, torch.ones_like(squares)], dim=1)[repelling].T
        weighed = turns * with_ones[repelling]
        sums = torch.cat([(part @ columns).reciprocal_() @ weighed for part in rows.split(turns * ROWS_AT_ONCE)])
        pull = (offset := x[second] - x[first]) * offset.norm(dim=1, keepdim=True)
        force = (x * sums[:, 2:] - sums[:, :2]).index_add(0, first, pull).index_add(0, second, -pull)
        x = x + reach * normalize(force)
    return (x - x.mean(dim=0)).double().numpy()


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
