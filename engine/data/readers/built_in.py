"""Graphs that need no download. Stored runs rebuild them, so each must come out the same for ever."""

import numpy as np
from torch_geometric.data import Data

from engine.data.graphs import make_graph


def digits() -> Data:
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    # Pixels are small integers, so the distances are exact and a stable sort breaks ties alike on every machine.
    squares = (pixels**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * pixels @ pixels.T
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argsort(axis=1, kind="stable")[:, :5]
    edges = [(node, neighbour) for node, row in enumerate(nearest) for neighbour in row]
    return make_graph(pixels / 16, edges, labels, [f"Digit {digit}" for digit in range(10)])


def karate() -> Data:
    import networkx as nx

    club = nx.karate_club_graph()
    factions = ["Mr. Hi", "Officer"]
    labels = [factions.index(faction) for _, faction in club.nodes(data="club")]
    return make_graph(np.eye(len(labels)), list(club.edges), labels, factions)


def csbm(homophily: float) -> Data:
    """Gaussian features about a mean for each class, and edges that stay in their class with chance `homophily`."""
    classes, per_class, width, edge_count = 4, 250, 32, 4000
    random = np.random.RandomState(0)  # unlike Generator, its stream is frozen across NumPy releases
    labels = np.repeat(np.arange(classes), per_class)
    features = random.normal(size=(len(labels), width)) + 1.5 * np.eye(classes, width)[labels]
    source = random.randint(len(labels), size=edge_count)
    shift = np.where(random.rand(edge_count) < homophily, 0, random.randint(1, classes, size=edge_count))
    target = (labels[source] + shift) % classes * per_class + random.randint(per_class, size=edge_count)
    return make_graph(features, np.column_stack([source, target]), labels)
