"""Fit a node classifier."""

import torch
from torch_geometric import seed_everything
from torch_geometric.data import Data

from engine.models.inputs import Inputs
from engine.models.lookup import blame
from engine.models.network import Classifier, build_network
from engine.models.own.adapter import ModuleClassifier
from engine.models.own.offered import own_model
from engine.options import Settings
from engine.tasks.nodes.rewired import rewired
from engine.tasks.nodes.scores import final_scores
from engine.tasks.nodes.trainer import node_trainer
from engine.training.devices import choose_device
from engine.training.loop import Fit, OnEpoch, OnWeights, run_epochs, training_on
from engine.training.memory import plan_memory
from engine.training.resuming import Resumption


def fit(
    config: Settings,
    data: Data,
    on_epoch: OnEpoch | None = None,
    on_weights: OnWeights[Classifier] | None = None,
    resumption: Resumption | None = None,
) -> Fit[Classifier]:
    """Train. The test labels are read once, after the best epoch has been chosen."""
    data = rewired(config, data)
    result = fit_without_test(config, data, on_epoch, on_weights, resumption)
    if result.best:
        with torch.no_grad(), blame(config):
            outputs = result.network.eval()().cpu()
        result.scores = final_scores(config["metric"], outputs, data)
    return result


def fit_without_test(
    config: Settings,
    data: Data,
    on_epoch: OnEpoch | None = None,
    on_weights: OnWeights[Classifier] | None = None,
    resumption: Resumption | None = None,
) -> Fit[Classifier]:
    """Train, and read no test label at all."""
    data = rewired(config, data)
    with training_on(device := choose_device(config["device"])):
        network = untrained_network(config, data, device)
        return run_epochs(node_trainer(config, network, data), on_epoch, on_weights, resumption)


def untrained_network(config: Settings, data: Data, device: torch.device) -> Classifier:
    """The network that a run starts from. This seeds the random generators."""
    data = rewired(config, data)
    plan = plan_memory(config, data, device)
    seed_everything(config["seed"])  # a user's model may draw from NumPy or Python too
    inputs = Inputs.of(data, config["normalize_features"], device)
    network = (
        ModuleClassifier(own, config, inputs, data) if (own := own_model(config)) else build_network(config, inputs)
    )
    network.segment = plan.segment
    return network
