"""Measure each layer of a model. docs/microscope.md defines the measures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from engine.analysis import energy, information
from engine.analysis.matrices import adjacency, normalized
from engine.analysis.signs import Scores, collapse_layer, line_layer
from engine.data.files import Progress
from engine.dynamics.graph import Graph
from engine.models.spread import Spread
from engine.models.sums import length
from engine.tasks.forward_pass import ForwardPass
from engine.training.metrics import METRICS
from engine.training.metrics.accuracy import accuracy

MAX_NODES = 20_000
MAX_EDGES = 50_000
MAX_FOREST_NODES = 2000


@dataclass(frozen=True, kw_only=True)
class LayerMeasures:
    """None marks a measure that does not apply. A layer that holds NaN or infinity has none at all."""

    layer: int
    norm: float | None = None
    energy: float | None = None
    relative_energy: float | None = None
    cosine_distance: float | None = None
    effective_rank: float | None = None
    class_separation: float | None = None
    probe_accuracy: float | None = None
    gradient_norm: float | None = None
    mass: float | None = None
    signed_energy: float | None = None
    ginzburg_landau_energy: float | None = None


@dataclass(frozen=True, kw_only=True)
class Measures:
    layers: list[LayerMeasures]
    scores: Scores | None  # None without labels
    note: str  # what was sampled or is missing, or ""
    spreads: list[float | None]  # each layer's
    untrained: bool
    # Each of these is empty unless the diagnosis needs it, and the model could give it.
    edgeless_spreads: Sequence[float | None]
    sensitivity: Sequence[float]  # by distance


def measure(forward_pass: ForwardPass, progress: Progress | None = None) -> Measures:
    if progress:
        progress("Measuring the gradients", 0)
    norms, meter, spread = forward_pass.gradient_norms(), _Meter(forward_pass), Spread(forward_pass.data)
    found, spreads = list[LayerMeasures](), list[float | None]()

    def read(state: Tensor) -> None:
        found.append(meter.read(len(found), state))
        spreads.append(spread(state))

    logits = forward_pass.walk(read, progress, "Measuring")
    layers = [
        replace(layer, gradient_norm=norm) if norm is not None and math.isfinite(norm) else layer
        for layer, norm in zip(found, norms, strict=True)
    ]
    scores = meter.scores(logits) if meter.labelled else None
    collapse = collapse_layer(spreads) or line_layer([layer.effective_rank for layer in layers], scores)
    return Measures(
        layers=layers,
        scores=scores,
        note=f"{meter.note} {forward_pass.note}".strip(),
        spreads=spreads,
        untrained=forward_pass.untrained,
        edgeless_spreads=forward_pass.edgeless_spreads() if collapse else (),
        sensitivity=forward_pass.sensitivity() if scores and scores.may_need_distance else (),
    )


def measure_last(forward_pass: ForwardPass) -> LayerMeasures:
    """The last layer alone, without its gradient."""
    return _Meter(forward_pass).read(forward_pass.depth, forward_pass.state_at(forward_pass.depth))


class _Meter:
    """The same nodes and edges serve every layer."""

    def __init__(self, forward_pass: ForwardPass) -> None:
        data, graph = forward_pass.data, forward_pass.graph
        self.forward_pass, self.labels = forward_pass, data.y
        masks = (torch.ones_like(data.train_mask), data.train_mask, data.val_mask)
        self.nodes, self.training, self.validation = (_some(mask.nonzero().flatten(), MAX_NODES) for mask in masks)
        self.labelled = bool(len(self.training) and len(self.validation))
        self.metric, self.classes, self.probes = METRICS[forward_pass.metric], len(data.class_names), list[float]()

        edges = _some(torch.arange(len(graph.source)), MAX_EDGES)
        self.ends, places = torch.stack([graph.source[edges], graph.target[edges]]).unique(return_inverse=True)
        self.edges = Graph(places[0], places[1], graph.weight[edges], graph.degree[self.ends])
        self.energy_factor = len(graph.source) / max(len(edges), 1) * len(self.ends) / graph.size
        counts = {"nodes": (len(self.nodes), graph.size), "edges": (len(edges), len(graph.source))}
        sampled = [f"{some:,} of {every:,} {name}" for name, (some, every) in counts.items() if some < every]
        self.note = f"Estimated from a sample: {' and '.join(sampled)}, at random." if sampled else ""

    def read(self, layer: int, state: Tensor) -> LayerMeasures:
        forward_pass, x = self.forward_pass, state[: self.forward_pass.graph.size]
        if not math.isfinite(whole := length(state)):
            self.probes.append(0.0)
            return LayerMeasures(layer=layer)
        norm = (whole if len(x) == len(state) else length(x)) / len(x) ** 0.5
        values: dict[str, float | None] = {
            "norm": norm,
            "effective_rank": information.effective_rank(x.index_select(0, self.nodes)),
        }
        at_ends = x.index_select(0, self.ends)
        raw = self.energy_factor * energy.dirichlet_energy(self.edges, at_ends) if len(at_ends) else 0.0
        values["energy"] = raw
        values["relative_energy"] = raw / norm**2 if norm else None
        values["cosine_distance"] = energy.cosine_distance(self.edges, at_ends)
        if self.labelled:
            values["class_separation"] = information.class_separation(x[self.validation], self.labels[self.validation])
            values["probe_accuracy"] = accuracy(guesses := self.probe(x), self.labels[self.validation])
            self.probes.append(self.score(guesses))
        if forward_pass.has_mass:
            values["mass"] = energy.mass(forward_pass.graph, x)
        if forward_pass.signed:
            signed = values["signed_energy"] = energy.signed_energy(forward_pass.signed, state)
            values["ginzburg_landau_energy"] = signed / 2 + forward_pass.delta * energy.well_energy(state)
        return LayerMeasures(layer=layer, **values)

    def probe(self, x: Tensor) -> Tensor:
        return information.probe_logits(x, self.labels, self.training, self.validation, self.classes)

    def score(self, logits: Tensor) -> float:
        """From the validation nodes' logits."""
        return self.metric.score(logits, self.labels[self.validation])

    def scores(self, logits: Tensor | None) -> Scores:
        """Once every layer has been read."""
        features, matrix = self.forward_pass.data.x, normalized(adjacency(self.forward_pass.data)).astype(np.float32)
        propagated = torch.from_numpy(matrix @ (matrix @ features.numpy()))
        commonest, count = (
            self.labels[torch.cat([self.training, self.validation])].bincount().argmax(),
            len(self.validation),
        )
        majority = self.score(one_hot(commonest.expand(count), self.classes).float())
        chance = max(majority, 1 / self.classes)
        scores = Scores(
            metric=self.metric.name,
            training=None if logits is None else self.metric.score(logits[self.training], self.labels[self.training]),
            validation=self.probes[-1] if logits is None else self.score(logits[self.validation]),
            majority=majority,
            input_probe=max(self.score(self.probe(x)) for x in (features, propagated)),
            probes=self.probes,
            chance=chance,
            noise=2 * math.sqrt(chance * (1 - chance) / count),
        )
        if not scores.may_need_distance:
            return scores
        nearby, fitted = torch.cat([features, propagated], dim=1), _some(self.training, MAX_FOREST_NODES)
        logits = information.forest_logits(nearby[fitted], self.labels[fitted], nearby[self.validation], self.classes)
        return replace(scores, forest=self.score(logits))


def _some(values: Tensor, most: int) -> Tensor:
    return values if len(values) <= most else values[np.sort(np.random.RandomState(0).permutation(len(values))[:most])]
