"""A run's weights and split, in one .npz file, and the network that they rebuild."""

from zipfile import BadZipFile

import numpy as np
import torch
from torch_geometric.data import Data

from engine.data.loading import load, with_split
from engine.errors import OrreryError
from engine.home import folder, home_path, replacing
from engine.models.inputs import Inputs
from engine.models.network import Network, build_network
from engine.runs.run import Run

FILE_NAME = "checkpoint.npz"
_WEIGHT = "weight/"


def save_checkpoint(run_id: str, network: Network, data: Data) -> None:
    arrays = {_WEIGHT + name: value.cpu().numpy() for name, value in network.state_dict().items()}
    with replacing(folder("runs", run_id) / FILE_NAME) as file:
        np.savez(file, split=np.stack([data.train_mask, data.val_mask, data.test_mask]), **arrays)


def restore(run: Run) -> tuple[Network, Data]:
    """The network at its best epoch, on the CPU and in evaluation mode, and its graph."""
    if run.best_epoch is None:
        raise OrreryError(f"Run {run.run_id} has no weights: its status is {run.status}. {run.reason or ''}".strip())
    path = home_path() / "runs" / run.run_id / FILE_NAME
    try:
        with path.open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise OrreryError(f"The weights of run {run.run_id} are missing or damaged: {path}.") from error
    data = with_split(load(run.config), arrays.pop("split"))
    if data.checksum != run.provenance["checksum"]:
        raise OrreryError(f"{run.config['dataset']} has changed since run {run.run_id} was trained on it.")
    with torch.random.fork_rng(devices=[]):  # building draws weights, which must not move the caller's generator
        network = build_network(run.config, Inputs.of(data, run.config["normalize_features"]))
    network.load_state_dict({name.removeprefix(_WEIGHT): torch.from_numpy(value) for name, value in arrays.items()})
    return network.eval(), data
