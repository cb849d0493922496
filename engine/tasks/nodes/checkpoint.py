"""A run's weights, at its best epoch and at a few others, and the model that they rebuild."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch_geometric.data import Data

from engine.backends.registry import portable
from engine.data.loading import load, with_split
from engine.errors import OrreryError
from engine.home import run_folder
from engine.migrations.weights import migrated_weights
from engine.models.lookup import needs_code
from engine.nn.rewiring import Changes
from engine.probe.capture import Capture
from engine.probe.forward_pass import ForwardPass
from engine.tasks.arrays import BEST, load_weights, read_arrays, stored_split
from engine.tasks.nodes.rewired import changes_for, is_rewired, stored_changes, with_changes
from engine.tasks.nodes.training import Built, untrained_model
from engine.tasks.states import capture_of
from engine.tasks.task import CHANGES, STATES, StoredRun
from engine.training.devices import CPU
from engine.training.loop import training_on

SNAPSHOT_BYTES = 32e6  # of all of a run's snapshots together


def snapshot_epochs(most_epochs: int, allowed: float) -> set[int]:
    """Epoch 0 and the powers of two, or as many of those as are allowed, evenly chosen."""
    epochs = [0, *(2**power for power in range(most_epochs.bit_length()))]
    return {epochs[round(place)] for place in np.linspace(0, len(epochs) - 1, min(int(allowed), len(epochs)))}


def restore(run: StoredRun, epoch: int | None = None, device: torch.device = CPU) -> tuple[Built, Data]:
    """The model, in evaluation mode, and its graph. None is the best epoch."""
    arrays = read_arrays(run.run_id, weights_file(kept_epoch(run, epoch)))
    data = trained_graph(run, arrays)
    if str(arrays.get("rewired", data.checksum)) != data.checksum:
        raise OrreryError(f"Run {run.run_id} was trained on another rewiring. Ask for its archive with the graph.")
    with training_on(device):  # from its seed: a model may draw what it does not store
        built = untrained_model(portable(run.config), data, device, refuse_large=False)
    migrate = partial(migrated_weights, name=run.config["model"], model=built.model)
    load_weights(built.model.eval(), arrays, run.run_id, migrate)
    return built, data


def forward_pass_of(run: StoredRun, epoch: int | None, device: torch.device = CPU) -> ForwardPass:
    """A run that was kept off the GPU is viewed without it too."""
    if needs_code(run.config):  # which is never imported for a view
        found = ForwardPass.of_capture(load_states(run, epoch), device)
    else:
        built, data = restore(run, epoch, device)
        found = ForwardPass.of_model(*built, data, run.config)
    if device == CPU and run.config.get("device") != "cpu":
        found = replace(found, rebuilt_on=partial(forward_pass_of, run, epoch))
    return replace(found, metric=run.config.get("metric", "accuracy"), untrained=epoch == 0)


def load_states(run: StoredRun, epoch: int | None) -> Capture:
    name = states_file(kept_epoch(run, epoch))
    if not (run_folder(run.run_id) / f"{name}.npz").exists():
        raise OrreryError(
            f"Run {run.run_id} came without its layers' states, and its model, {run.config['model']}, is not one of "
            "this Orrery's. Its curves and scores are on the Train page."
        )
    arrays = read_arrays(run.run_id, name)
    return capture_of(arrays, trained_graph(run, arrays), run.run_id)


def kept_epoch(run: StoredRun, epoch: int | None) -> int | None:
    """None for the best."""
    epoch = None if epoch == run.best_epoch else epoch
    if epoch is not None and epoch not in run.kept_epochs:
        raise OrreryError(f"Run {run.run_id} kept no weights of epoch {epoch}. It has: {run.kept_epochs or 'none'}.")
    if epoch is None and run.best_epoch is None:
        raise OrreryError(f"Run {run.run_id} has no weights: its status is {run.status}. {run.reason or ''}".strip())
    return epoch


def trained_graph(run: StoredRun, arrays: Mapping[str, np.ndarray]) -> Data:
    graph = load(run.config)
    if graph.checksum != run.provenance.get("checksum"):
        raise OrreryError(f"{run.config['dataset']} has changed since run {run.run_id} was trained on it.")
    data = with_split(graph, stored_split(arrays, run.run_id, graph.num_nodes))
    return with_changes(data, trained_changes(run, data)) if is_rewired(run.config) else data


def trained_changes(run: StoredRun, data: Data) -> Changes:
    """What a rewired run did to its own graph."""
    if not (run_folder(run.run_id) / f"{CHANGES}.npz").exists():  # an archive without a private graph lacks it
        return changes_for(run.config, data)
    return stored_changes(read_arrays(run.run_id, CHANGES), data.num_nodes, run.run_id)


def weights_file(epoch: int | None) -> str:
    return BEST if epoch is None else f"epoch-{epoch}"


def states_file(epoch: int | None) -> str:
    return STATES if epoch is None else f"{STATES}-{epoch}"
