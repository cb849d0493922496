"""A model's recorded pass, as the arrays of a file."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from engine.errors import OrreryError
from engine.migrations.captures import migrated_capture
from engine.probe.capture import Capture
from engine.tasks.arrays import split_of
from engine.training.metrics import METRICS

_NUMBERS = ("gradient_norms", "edgeless_spreads", "sensitivity")


def state_arrays(capture: Capture, features: Tensor | None = None) -> dict[str, np.ndarray]:
    """A first state that is just the `features` is left out."""
    tensors = {f"state/{layer}": state for layer, state in enumerate(capture.states)}
    if features is not None and capture.states[0].equal(features):
        del tensors["state/0"]
    if capture.logits is not None:
        tensors["logits"] = capture.logits
    numbers = {name: np.array(getattr(capture, name), float) for name in _NUMBERS}
    facts = {name: np.array(getattr(capture, name)) for name in ("layer_names", "untrained", "metric", "note")}
    return {key: value.numpy() for key, value in tensors.items()} | numbers | facts | split_of(capture.data)


def capture_of(arrays: Mapping[str, np.ndarray], data: Data, run_id: str) -> Capture:
    """The arrays may be from someone else's archive."""
    try:
        names, arrays = arrays["layer_names"].tolist(), {"state/0": data.x.numpy(), **migrated_capture(arrays)}
        states = [torch.from_numpy(arrays[f"state/{layer}"]) for layer in range(len(names))]
        logits = torch.from_numpy(arrays["logits"]) if "logits" in arrays else None
        norms, edgeless, sensitivity = ([float(x) for x in arrays[name]] for name in _NUMBERS)
        untrained, metric = bool(arrays["untrained"]), METRICS[str(arrays["metric"])].name
        if len(norms) != len(states) or len(edgeless) not in (0, len(states)):
            raise ValueError("a measure has not one value for each layer")
        if any(x.dim() != 2 or len(x) != data.num_nodes for x in (*states, *([] if logits is None else [logits]))):
            raise ValueError("a state has not one row for each node")
    except (KeyError, ValueError, TypeError) as error:
        raise OrreryError(f"The stored states of run {run_id} do not fit its graph.") from error
    note = str(arrays["note"])[:200]
    return Capture(data, states, logits, _known(norms), names, _known(edgeless), sensitivity, untrained, metric, note)


def _known(values: list[float]) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values]
