"""The contract that every model meets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from engine.backends.registry import make_backend
from engine.dynamics.constants import constant
from engine.dynamics.signed import SignedGraph
from engine.models.inputs import Inputs
from engine.models.labels import LabelWiring
from engine.models.registry import MODELS
from engine.options import Settings

Watch = Callable[[Tensor], None]
"""Called with the node states before the first layer and after each one. Rows for added CNs come last."""

Layer = Callable[[int, Tensor, Tensor], Tensor]
"""From a layer's number, the states and the states one layer earlier to the next states."""


class Classifier(nn.Module):
    """What the training loop takes. `forward(shown)` gives the logits of one graph, [nodes, classes]."""

    wiring: LabelWiring

    segment: int | None = None
    """If set, a training pass keeps the states only every so many layers, and the backward pass recomputes the rest."""

    def __init__(self, settings: Settings, inputs: Inputs) -> None:
        super().__init__()
        self.settings, self.inputs = settings, inputs

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Groups for the optimiser. Those that set no rate or decay take the run's."""
        return [{"params": list(self.parameters())}]

    def learned_values(self) -> dict[str, float]:
        """Trained scalars that are worth reporting."""
        return {}


class Network(Classifier, ABC):
    """An encoder, some layers and a decoder, bound to one graph.

    `width` is that of the encoder's output, and `first_width` that of the first states, if `begin` changes it.
    """

    wiring_type = LabelWiring

    one_basis = False
    """Whether a channel means the same thing in every layer, as it does in the steps of a flow."""

    conserves_mass = False
    """Whether its layers only move features between nodes, so that their mass is worth measuring."""

    def __init__(
        self, settings: Settings, inputs: Inputs, width: int, encoder_bias: bool = True, first_width: int | None = None
    ) -> None:
        super().__init__(settings, inputs)
        self.backend = make_backend(settings["backend"], inputs.features.device, inputs.features.dtype)
        self.x = constant(inputs.features)
        self.encoder = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs.features.shape[1], width)))
        self.encoder_bias = nn.Parameter(torch.zeros(width)) if encoder_bias else None
        self.wiring = self.wiring_type(settings, inputs, first_width or width)

    def forward(self, shown: Tensor | None = None, watch: Watch | None = None) -> Tensor:
        """Logits, [nodes, classes]. `shown` says which training labels may be put on edges."""
        encoded = self.backend.encode(
            self.x, self.encoder, self.dropout_rate * self.settings.get("input_dropout", True)
        )
        states = self.wiring.extend(self.begin(encoded if self.encoder_bias is None else encoded + self.encoder_bias))
        logits = self.decode(self._evolve(self.layer_on(self.wiring.signed_graph(shown), states), states, watch))
        return logits[: self.inputs.graph.size]

    def begin(self, encoded: Tensor) -> Tensor:
        """The states before the first layer."""
        return encoded

    @abstractmethod
    def layer_on(self, signed: SignedGraph, start: Tensor) -> Layer:
        """The layers of one pass over this graph, which begins with the states `start`."""

    def decode(self, states: Tensor) -> Tensor:
        """The logits, from the last layer's states."""
        return states

    def flux(self, number: int, u: Tensor) -> Tensor:
        """The mass that a layer's transport moves along each edge from source to target, given the layer's input.

        Only a network that `options.has_flow` has one.
        """
        raise NotImplementedError

    @property
    def dropout_rate(self) -> float:
        return float(self.settings["dropout"]) if self.training else 0.0

    def drop(self, x: Tensor, rectify: bool = False) -> Tensor:
        return self.backend.drop(x, self.dropout_rate, rectify)

    def groups_apart(self, parameters: Iterable[nn.Parameter], **own: float) -> list[dict[str, Any]]:
        """Two groups: these parameters with their own rate or decay, and all the others."""
        apart = dict.fromkeys(parameters)
        return [{"params": [each for each in self.parameters() if each not in apart]}, {"params": list(apart), **own}]

    def _evolve(self, layer: Layer, states: Tensor, watch: Watch | None) -> Tensor:
        watched = 0

        def advance(numbers: range, now: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
            nonlocal watched
            for number in numbers:
                now, before = layer(number, now, before), now
                if watch and number == watched:  # and not again when the layer is recomputed
                    watched += 1
                    watch(now)
            return now, before

        numbers, pair = range(self.settings["layers"]), (states, states)
        if watch:
            watch(states)
        if not self.segment or not torch.is_grad_enabled():
            return advance(numbers, *pair)[0]
        for start in numbers[:: self.segment]:
            pair = checkpoint(advance, numbers[start : start + self.segment], *pair, use_reentrant=False)
        return pair[0]


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A linear map with Glorot's weights and a zero bias."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def build_network(settings: Settings, inputs: Inputs) -> Network:
    """The untrained network, on the device and in the dtype of its inputs."""
    module, _, name = MODELS[settings["model"]].network.partition(":")
    network: Network = getattr(import_module(f"engine.models.{module}"), name)(settings, inputs)
    return network.to(inputs.graph.degree)
