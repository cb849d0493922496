"""Fit a model to a graph's nodes."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn
from torch_geometric import seed_everything
from torch_geometric.data import Data

from engine.migrations.weights import migrated_last_epoch
from engine.models.building import build_model, model_input
from engine.models.lookup import blame
from engine.options import Settings
from engine.tasks.nodes.rewired import rewired
from engine.tasks.nodes.trainer import node_trainer
from engine.training.devices import choose_device
from engine.training.loop import Fit, OnEpoch, run_epochs, training_on
from engine.training.memory import plan_memory
from engine.training.resuming import Resumption
from engine.training.scores import final_scores


class Built(NamedTuple):
    model: nn.Module
    graph: Data  # what it is called with


OnWeights = Callable[[int | None, Built], None]
"""Called before the first epoch, as epoch 0, and after each one. `fit` ends with the best, as None."""


def fit(
    config: Settings,
    data: Data,
    on_epoch: OnEpoch | None = None,
    on_weights: OnWeights | None = None,
    resumption: Resumption | None = None,
) -> Fit[nn.Module]:
    """Train. The test labels are read once, after the best epoch has been chosen."""
    result, built = _fit(config, data := rewired(config, data), on_epoch, on_weights, resumption)
    if result.best:
        with torch.no_grad(), blame(config):
            outputs = built.model.eval()(built.graph).cpu()
        result.scores = final_scores(config["metric"], outputs, data)
        if on_weights:
            on_weights(None, built)
    return result


def fit_without_test(config: Settings, data: Data, on_epoch: OnEpoch | None = None) -> Fit[nn.Module]:
    """Train, and read no test label at all."""
    return _fit(config, rewired(config, data), on_epoch, None, None)[0]


def untrained_model(config: Settings, data: Data, device: torch.device, refuse_large: bool = True) -> Built:
    """The model that a run starts from. This seeds the random generators."""
    data = rewired(config, data)
    plan = plan_memory(config, data, device, refuse_large)
    seed_everything(config["seed"])  # a user's model may draw from NumPy or Python too
    graph = model_input(data, config["normalize_features"], device)
    model = build_model(config, graph, len(data.class_names))
    if plan.checkpoint_every:
        model.checkpoint_every = plan.checkpoint_every  # type: ignore[assignment]
    return Built(model, graph)


def _fit(
    config: Settings, data: Data, on_epoch: OnEpoch | None, on_weights: OnWeights | None, resumption: Resumption | None
) -> tuple[Fit[nn.Module], Built]:
    with training_on(device := choose_device(config["device"])):
        built = untrained_model(config, data, device)
        if resumption and resumption.start:
            resumption = resumption._replace(start=migrated_last_epoch(resumption.start, config["model"], built.model))
        with_graph = (lambda epoch, _: on_weights(epoch, built)) if on_weights else None
        return run_epochs(node_trainer(config, *built, data), on_epoch, with_graph, resumption), built
