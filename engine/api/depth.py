"""Look inside a stored run, layer by layer."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Data

from engine.analysis.trajectories import Trajectories, trace
from engine.api.datasets import fetch
from engine.api.runs import get_run
from engine.models.network import Network
from engine.runs.checkpoint import restore


@dataclass(frozen=True, kw_only=True)
class Replay:
    """A run's network at its best epoch, applied to its graph."""

    data: Data
    logits: Tensor  # [nodes, classes]
    states: list[Tensor]  # [nodes, channels] before the first layer and after each one; added CNs are further rows


@torch.no_grad()
def replay(run_id: str) -> Replay:
    """Rebuild a run from its stored weights, and pass its graph through it on the CPU."""
    network, data = _restored(run_id)
    states: list[Tensor] = []
    logits = network(watch=lambda state: states.append(state.clone()))
    return Replay(data=data.clone(), logits=logits, states=states)


def trajectories(run_id: str) -> Trajectories:
    return trace(*_restored(run_id))


def _restored(run_id: str) -> tuple[Network, Data]:
    run = get_run(run_id)
    fetch(run.config)
    return restore(run)
