"""What the measures look at: any model's pass over a graph, whether ours or captured from a user's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data

from engine.data.files import Progress
from engine.dynamics.graph import Graph
from engine.dynamics.signed import SignedGraph
from engine.models.capture import Capture
from engine.models.edgeless import edgeless_network
from engine.models.inputs import graph_of
from engine.models.network import Network, Watch
from engine.models.reach import sensitivity_by_distance
from engine.models.spread import Spread
from engine.models.sums import length
from engine.training.memory import plan_memory

KEPT_BYTES = 1e9


@dataclass(frozen=True, kw_only=True, eq=False)
class ForwardPass:
    data: Data
    depth: int
    run: Callable[[Watch], Tensor | None]  # shows each layer's states, and gives the logits if there are any
    gradient_norms: Callable[[], Sequence[float | None]]
    one_basis: bool = False
    has_mass: bool = False
    signed: SignedGraph | None = None  # only if there are CNs
    delta: float = 1.0  # the strength of the well in the Ginzburg–Landau energy
    metric: str = "accuracy"
    untrained: bool = False
    note: str = ""
    # Each of these may cost a pass, and gives an empty list if it is unknown.
    edgeless_spreads: Callable[[], Sequence[float | None]] = list  # each layer's, by the same weights without edges
    sensitivity: Callable[[], Sequence[float]] = list  # by distance

    @classmethod
    def of_network(cls, network: Network, data: Data) -> "ForwardPass":
        settings, signed, passes = network.settings, network.wiring.signed_graph(None), _Passes(network, data)
        return cls(
            data=data,
            depth=settings["layers"],
            run=passes.run,
            gradient_norms=passes.gradient_norms,
            one_basis=network.one_basis,
            has_mass=network.conserves_mass,
            signed=signed if signed.collapsing else None,
            delta=(settings.get("potential") == "double-well" and settings["delta"]) or 1.0,
            metric=settings.get("metric", "accuracy"),
            edgeless_spreads=passes.edgeless_spreads,
            sensitivity=passes.sensitivity,
        )

    @classmethod
    def of_states(
        cls,
        data: Data,
        states: Sequence[Tensor],
        logits: Tensor | None = None,
        gradient_norms: Sequence[float | None] = (),
        **traits: Any,
    ) -> "ForwardPass":
        def run(watch: Watch) -> Tensor | None:
            for state in states:
                watch(state)
            return logits

        norms = gradient_norms or [None] * len(states)
        return cls(data=data, depth=len(states) - 1, run=run, gradient_norms=lambda: norms, **traits)

    @classmethod
    def of_capture(cls, captured: Capture) -> "ForwardPass":
        return cls.of_states(
            captured.data,
            captured.states,
            captured.logits,
            captured.gradient_norms,
            metric=captured.metric,
            untrained=captured.untrained,
            note=captured.note,
            edgeless_spreads=lambda: captured.edgeless_spreads,
            sensitivity=lambda: captured.sensitivity,
        )

    @cached_property
    def graph(self) -> Graph:
        return graph_of(self.data, torch.float64)

    @torch.no_grad()
    def walk(self, watch: Watch, progress: Progress | None = None, doing: str = "") -> Tensor | None:
        layers = count()

        def reporting(state: Tensor) -> None:
            if progress:
                progress(f"{doing}: layer {(layer := next(layers))} of {self.depth}", layer / (self.depth + 1))
            watch(state)

        return self.run(reporting)

    def state_at(self, layer: int) -> Tensor:
        """No other layer's states are kept."""
        layers, kept = count(), list[Tensor]()
        self.walk(lambda state: kept.append(state.clone()) if next(layers) == layer else None)
        return kept[0]


class _Passes:
    """If the states are small, those of the gradients' pass serve every later one."""

    def __init__(self, network: Network, data: Data) -> None:
        self._network, self._data = network, data
        self._kept: ForwardPass | None = None

    def run(self, watch: Watch) -> Tensor | None:
        return self._kept.run(watch) if self._kept else self._network(watch=watch)

    @torch.no_grad()
    def edgeless_spreads(self) -> list[float | None]:
        spread, found = Spread(self._data), list[float | None]()
        edgeless_network(self._network)(watch=lambda state: found.append(spread(state)))
        return found

    @torch.enable_grad()
    def sensitivity(self) -> list[float]:
        network, first = self._network, list[Tensor]()
        network.segment = plan_memory(network.settings, self._data, torch.device("cpu")).segment
        logits = network(watch=lambda state: None if first else first.append(state))
        return sensitivity_by_distance(logits, first[0], self._data)

    @torch.enable_grad()
    def gradient_norms(self) -> list[float | None]:
        """Of the training loss, without dropout, with respect to each layer's states."""
        network, norms, states = self._network, list[float | None](), list[Tensor]()
        is_small = 4 * self._data.num_nodes * network.settings["hidden"] * network.settings["layers"] <= KEPT_BYTES

        def note(layer: int, gradient: Tensor) -> None:
            norms[layer] = length(gradient)

        def watch(state: Tensor) -> None:
            state.register_hook(partial(note, len(norms)))
            norms.append(None)
            if is_small:
                states.append(state.detach())

        network.segment = plan_memory(network.settings, self._data, torch.device("cpu")).segment
        logits = network(watch=watch)
        torch.autograd.grad(cross_entropy(logits[network.wiring.members], network.wiring.member_class), network.encoder)
        if is_small:
            self._kept = ForwardPass.of_states(self._data, states, logits.detach())
        return norms
