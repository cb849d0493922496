"""Train a run that this process owns, and write all that happens to the store."""

import platform
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

import numpy
import torch
import torch_geometric
from torch_geometric.data import Data

import engine
from engine.data.files import Progress
from engine.data.loading import load
from engine.data.splits import split_warnings
from engine.errors import OrreryError
from engine.models.network import Network
from engine.runs.checkpoint import save_checkpoint, snapshot_epochs
from engine.runs.store import Store
from engine.training.config import RunConfig
from engine.training.devices import choose_device
from engine.training.loop import Fit, OnEpoch, divergence_advice, fit
from engine.training.memory import plan_memory
from engine.training.records import Epoch
from engine.training.scores import majority_accuracy

WRITE_EVERY_SECONDS = 0.2


def prepare(config: RunConfig, progress: Progress | None = None) -> Data:
    """The run's data, once all that can be checked before training has been."""
    device = choose_device(config["device"])
    plan_memory(config, data := load(config, progress), device)
    return data


def execute(store: Store, run_id: str, get_data: Callable[[], Data], on_epoch: OnEpoch | None = None) -> None:
    """Take a running run to its end. An exception is recorded as the reason, and raised again."""
    try:
        config, data = store.get(run_id).config, get_data()
        store.move(run_id, "running", "running", **_setting(config, data))
        recorder = _Recorder(store, run_id, on_epoch)
        result = fit(config, data, recorder, _Snapshots(store, run_id, data))
        recorder.flush()
        if result.best:
            save_checkpoint(run_id, result.network, data)
        store.move(run_id, "running", result.status, _reason(config, result), **_scores(result))
    except BaseException as error:
        reason = str(error) if isinstance(error, OrreryError) else f"{type(error).__name__}: {error}"
        with suppress(OrreryError):  # the store may be what failed; the run then counts as abandoned
            store.move(run_id, "running", "failed", reason)
        raise
    if result.interrupted:
        raise KeyboardInterrupt


class _Recorder:
    """Writes epochs in batches, so that a fast model never waits for the disk, and passes on a request to stop."""

    def __init__(self, store: Store, run_id: str, on_epoch: OnEpoch | None) -> None:
        self._store, self._run_id, self._on_epoch = store, run_id, on_epoch
        self._pending: list[Epoch] = []
        self._due = 0.0

    def __call__(self, epoch: Epoch) -> bool:
        self._pending.append(epoch)
        stop = False
        if monotonic() >= self._due:
            self.flush()
            stop = self._store.stop_requested(self._run_id)
        return bool(self._on_epoch and self._on_epoch(epoch)) or stop

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        self._store.add_epochs(self._run_id, pending)
        self._due = monotonic() + WRITE_EVERY_SECONDS


class _Snapshots:
    """Stores the weights of a few epochs at once, so that a run can be examined while it trains or if it fails."""

    def __init__(self, store: Store, run_id: str, data: Data) -> None:
        self._store, self._run_id, self._data = store, run_id, data
        self._due: set[int] = set()

    def __call__(self, epoch: int, network: Network) -> None:
        if epoch == 0:
            self._due = snapshot_epochs(network)
        if epoch in self._due:
            save_checkpoint(self._run_id, network, self._data, epoch)
            self._store.move(self._run_id, "running", "running", snapshots=sorted(e for e in self._due if e <= epoch))


def _setting(config: RunConfig, data: Data) -> dict[str, Any]:
    device = choose_device(config["device"])
    versions = {library.__name__: str(library.__version__) for library in (torch, torch_geometric, numpy)}
    return {
        "majority_accuracy": majority_accuracy(data),
        "warnings": split_warnings(data),
        "provenance": {
            "checksum": data.checksum,
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
            "threads": torch.get_num_threads(),
            "versions": {"orrery": engine.__version__, "python": platform.python_version(), **versions},
        },
    }


def _scores(result: Fit) -> dict[str, Any]:
    if result.best is None:
        return {}
    return {
        "best_epoch": result.best.epoch,
        "val_accuracy": result.val_accuracy,
        "test_accuracy": result.test_accuracy,
        "learned": result.network.learned_values(),
    }


def _reason(config: RunConfig, result: Fit) -> str | None:
    if result.status == "diverged":
        return divergence_advice(config, len(result.history) + 1)
    if result.status == "stopped":
        return f"Stopped after {len(result.history)} of at most {config['epochs']} epochs."
    return None
