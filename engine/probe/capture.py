"""A model's pass, recorded whole, so that it can be stored and opened without the model."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch_geometric.data import Data

from engine.data.foreign import adopt, unscored_targets
from engine.data.targets import DEFAULT_METRICS, target_kind
from engine.errors import OrreryError
from engine.models.own.calling import forward_arguments
from engine.probe.probe import Probe
from engine.probe.state_tracer import State
from engine.probe.untrained import looks_untrained
from engine.training.metrics import METRICS


@dataclass(frozen=True)
class Capture:
    """An empty list is unknown."""

    data: Data
    states: list[Tensor]
    logits: Tensor | None
    gradient_norms: list[float | None]
    layer_names: list[str]
    edgeless_spreads: Sequence[float | None] = ()
    sensitivity: Sequence[float] = ()
    untrained: bool = False
    metric: str = "accuracy"
    note: str = ""  # why its targets give no scores


def capture(
    model: nn.Module,
    data: Data,
    layers: Sequence[str] | None,
    args: Sequence[object] | None,
    metric: str | None = None,
) -> Capture:
    """Of a model on the user's own graph. Without a `metric`, it gets the first that suits its targets."""
    if not isinstance(model, nn.Module):
        raise OrreryError(f"The model must be a torch.nn.Module, not {type(model).__name__}.")
    graph = adopt(data, METRICS[metric].targets if metric else ())
    if any(map(is_lazy, model.parameters())):
        raise OrreryError("The model has lazy parameters, which a pass would set. Call it once first.")
    positional, named = forward_arguments(model, data, prefers_data=False) if args is None else (args, {})

    def forward() -> Any:  # a model may assign to data.x
        return model(*(copy(each) if isinstance(each, Data) else each for each in positional), **named)

    metric = metric or DEFAULT_METRICS[target_kind(graph.y)]
    recorded = record(Probe(model, forward, graph, layers, metric), graph)
    return replace(recorded, untrained=looks_untrained(model), note=unscored_targets(data), metric=metric)


def record(probe: Probe, graph: Data, most_bytes: float = math.inf) -> Capture:
    """Layer 0 is what the first layer is given. A layer that is called many times counts once for each call."""
    states, names = list[Tensor](), list[str]()

    def keep(state: State) -> None:
        states.append(state.values[: graph.num_nodes].to(torch.float32, copy=True))
        names.append(state.name)
        if sum(each.nbytes for each in states) > most_bytes:
            raise OrreryError(f"Its layers' states exceed the limit of {most_bytes / 1e9:g} GB.")

    outputs, norms, sensitivity = probe.differentiate(keep)
    edgeless = probe.edgeless_spreads(is_local=bool(sensitivity) and not any(sensitivity[1:]))
    logits = None if outputs is None else outputs.float()
    return Capture(graph, states, logits, norms, names, edgeless if len(edgeless) == len(states) else (), sensitivity)
