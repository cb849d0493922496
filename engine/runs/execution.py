"""Train a run that this process owns, and write all that happens to the store."""

import platform
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

import numpy
import torch
import torch_geometric

import engine
from engine.errors import OrreryError
from engine.runs.jobs import Job
from engine.runs.store import Store
from engine.training.config import RunConfig
from engine.training.devices import choose_device
from engine.training.loop import Fit, OnEpoch, divergence_advice
from engine.training.records import Epoch

WRITE_EVERY_SECONDS = 0.2


def execute(store: Store, run_id: str, get_job: Callable[[], Job], on_epoch: OnEpoch | None = None) -> None:
    """Take a running run to its end. An exception is recorded as the reason, and raised again."""
    try:
        config, job, note = store.get(run_id).config, get_job(), partial(store.move, run_id, "running", "running")
        note(provenance=_provenance(config, job.checksum))
        result = job.train(run_id, recorder := _Recorder(store, run_id, on_epoch), note)
        recorder.flush()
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


def _provenance(config: RunConfig, checksum: str) -> dict[str, Any]:
    device = choose_device(config["device"])
    versions = {library.__name__: str(library.__version__) for library in (torch, torch_geometric, numpy)}
    return {
        "checksum": checksum,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "threads": torch.get_num_threads(),
        "versions": {"orrery": engine.__version__, "python": platform.python_version(), **versions},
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
