"""What is timed: a model on a graph."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from torch_geometric.data import Data

from engine.data.graphs import make_graph
from engine.data.loading import load, with_split
from engine.data.splits import random_split
from engine.tasks.nodes.config import NodeConfig

SHALLOW = ("gcn", "uygcn", "uygat")
DEEP = ("advection", "burgers", "mix-ad", "mix-aw")
REMEDIED: dict[str, dict[str, object]] = {
    "gcn": {"residual_connection": True, "normalization": "layer"},
    "mix-adr": {"reaction": "add"},
}
COMMUNITY_NODES, WITHIN_COMMUNITY, FAME_TAIL = 1000, 0.75, 1.5


class Generated(NamedTuple):
    """A graph with random features, and a few hubs as in a citation graph."""

    nodes: int
    edges: int
    features: int = 128
    classes: int = 40
    communities: bool = False
    density: float = 1.0  # of the features

    def build(self) -> Data:
        random = np.random.RandomState(0)
        edges, labels = (self._in_communities if self.communities else self._at_random)(random)
        features = random.standard_normal((self.nodes, self.features)).astype(np.float32)
        if self.density < 1:
            features *= random.rand(*features.shape) < self.density
        if self.communities:
            features[np.arange(self.nodes), labels] += 1
        return with_split(make_graph(features, edges, labels), random_split(labels, 0))

    def _at_random(self, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
        popular = (self.nodes * random.rand(self.edges) ** 2).astype(int)
        edges = np.column_stack([random.randint(self.nodes, size=self.edges), random.permutation(self.nodes)[popular]])
        return edges, random.randint(self.classes, size=self.nodes)

    def _in_communities(self, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
        """Citations go by a heavy-tailed fame, and mostly stay in a community, which has one class.

        The nodes' numbers tell neither.
        """
        sizes = random.lognormal(size=max(self.nodes // COMMUNITY_NODES, 1))
        bounds = np.r_[0, (self.nodes * sizes.cumsum() / sizes.sum()).round()].astype(int)
        fame = np.r_[0, random.pareto(FAME_TAIL, self.nodes).clip(max=self.nodes / 40).cumsum()]
        citing = random.randint(self.nodes, size=self.edges)
        community, stays = bounds.searchsorted(citing, "right") - 1, random.rand(self.edges) < WITHIN_COMMUNITY
        low, high = np.where(stays, bounds[community], 0), np.where(stays, bounds[community + 1], self.nodes)
        cited = fame.searchsorted(random.uniform(fame[low], fame[high]), "right") - 1
        number, labels = (
            random.permutation(self.nodes),
            np.repeat(np.arange(len(sizes)) % self.classes, np.diff(bounds)),
        )
        return number[np.column_stack([citing, cited])], labels[number.argsort()]


ARXIV_SIZE = Generated(169_343, 1_170_000)
ARXIV_COMMUNITIES = ARXIV_SIZE._replace(communities=True)
CORA_SIZE = Generated(2708, 5278, features=1433, classes=7, density=0.013)
_NAMES = {CORA_SIZE: "cora-size", ARXIV_SIZE: "arxiv-size", ARXIV_COMMUNITIES: "arxiv-communities"}


@dataclass(frozen=True)
class Case:
    graph: str | Generated
    model: str
    layers: int
    options: dict[str, object] = field(default_factory=dict)

    @property
    def graph_name(self) -> str:
        if isinstance(self.graph, str):
            return self.graph
        return _NAMES.get(self.graph, f"{self.graph.nodes:,} nodes, {self.graph.edges:,} edges")

    def config(self) -> NodeConfig:
        """Cora's preset on every graph, so that the same model is timed on each."""
        chosen = {"dataset": "cora", "model": self.model, "layers": self.layers, **self.options}
        return NodeConfig.where_applicable({"rectify": "before", **chosen})  # the form that the PyG models have

    def data(self) -> Data:
        return load(NodeConfig.resolve({"dataset": self.graph})) if isinstance(self.graph, str) else self.graph.build()


def epoch_cases() -> list[Case]:
    """The PDEs are as deep as plain PyG has memory for, and two are deeper."""
    depths: dict[str | Generated, int] = {"cora": 64, "pubmed": 16, ARXIV_SIZE: 2}
    cases = [
        Case(graph, model, 2 if model in SHALLOW else depth)
        for graph, depth in depths.items()
        for model in (*SHALLOW, *DEEP)
    ]
    cases += [Case("cora", model, 64, options) for model, options in REMEDIED.items()]
    return [*cases, *(Case(graph, "mix-ad", 64) for graph in (ARXIV_SIZE, ARXIV_COMMUNITIES))]
