"""The contract that every model meets."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import dropout

from engine.dynamics.signed import SignedGraph
from engine.models.inputs import Inputs
from engine.models.labels import LabelWiring
from engine.models.registry import MODELS
from engine.options import Settings

Watch = Callable[[Tensor], None]
"""Called with the node states before the first layer and after each one. Rows for added CNs come last."""


class Network(nn.Module, ABC):
    """An encoder, some layers and a decoder, bound to one graph. `width` is that of the encoder's output."""

    one_basis = False
    """Whether a channel means the same thing in every layer, as it does in the steps of a flow."""

    def __init__(self, settings: Settings, inputs: Inputs, width: int, encoder_bias: bool = True) -> None:
        super().__init__()
        self.settings, self.inputs = settings, inputs
        self.encoder = linear(inputs.features.shape[1], width, encoder_bias)
        self.wiring = LabelWiring(settings, inputs, width)

    def forward(self, shown: Tensor | None = None, watch: Watch | None = None) -> Tensor:
        """Logits, [nodes, classes]. `shown` says which training labels may be put on edges."""
        encoded = self.encoder(self.drop(self.inputs.features))
        return self.evolve(encoded, self.wiring.signed_graph(shown), watch or unwatched)[: self.inputs.graph.size]

    @abstractmethod
    def evolve(self, encoded: Tensor, signed: SignedGraph, watch: Watch) -> Tensor:
        """Run the layers and the decoder."""

    def drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.settings["dropout"], self.training)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Groups for the optimiser. Those that set no rate or decay take the run's."""
        return [{"params": list(self.parameters())}]

    def learned_values(self) -> dict[str, float]:
        """Trained scalars that are worth reporting."""
        return {}


def unwatched(states: Tensor) -> None:
    """The watch of a pass that nobody looks into."""


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A linear map with Glorot's weights and a zero bias."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def layer_widths(settings: Settings, inputs: Inputs) -> list[int]:
    """The output width of each layer, for a network whose last layer gives the logits."""
    return [settings["hidden"]] * (settings["layers"] - 1) + [inputs.classes]


def build_network(settings: Settings, inputs: Inputs) -> Network:
    """The untrained network, on the device and in the dtype of its inputs."""
    module, _, name = MODELS[settings["model"]].network.partition(":")
    network: Network = getattr(import_module(f"engine.models.{module}"), name)(settings, inputs)
    return network.to(inputs.graph.degree)
