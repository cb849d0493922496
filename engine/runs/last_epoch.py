"""The file from which a run can go on. It only saves time, since a seed repeats: no archive holds it, and a run
without a whole one is trained again from its first epoch."""

import io
import pickle
from contextlib import suppress
from functools import partial

import torch

from engine.data.zips import fault_of
from engine.errors import OrreryError
from engine.home import LAST_EPOCH, folder, run_files, run_folder
from engine.migrations.meshes import mesh_last_epoch
from engine.migrations.weights import node_last_epoch
from engine.runs.run import Run
from engine.runs.store import Store
from engine.tasks.arrays import read_arrays, write_arrays
from engine.training.config import depends_on_length
from engine.training.resuming import FORMAT, LastEpoch, Resumption, history_of
from engine.writing import write_whole


def resumption_of(store: Store, run: Run, checksum: str) -> Resumption:
    """For a run that is about to train. One that continues another takes over its curves and its snapshots."""
    save = partial(_save, run.run_id)
    if not run.continues or not store.has(run.continues):
        return Resumption(None, save)
    earlier = store.get(run.continues)
    if earlier.provenance.get("checksum", checksum) != checksum:
        raise OrreryError(f"{run.data_name} has changed since run {earlier.run_id} was trained on it.")
    is_rescheduled = depends_on_length(run.config) and earlier.config["epochs"] != run.config["epochs"]
    if is_rescheduled or (start := _load(earlier)) is None:
        return Resumption(None, save)
    history = history_of(start)
    snapshots = [epoch for epoch in earlier.snapshots if epoch <= len(history) and _copied(earlier, run, epoch)]
    save(start)
    with store.transaction():
        store.add_epochs(run.run_id, history)
        store.note(run.run_id, snapshots=snapshots, provenance={"after_epoch": len(history)})
    return Resumption(start, save, snapshots)


def _save(run_id: str, last: LastEpoch) -> None:
    with suppress(OrreryError, pickle.PicklingError, TypeError, AttributeError):  # a user's extra state can be anything
        torch.save(last, file := io.BytesIO())
        write_whole(folder("runs", run_id) / LAST_EPOCH, file.getvalue())


def _load(run: Run) -> LastEpoch | None:
    path = run_folder(run.run_id) / LAST_EPOCH
    with suppress(OSError, RuntimeError, LookupError, pickle.UnpicklingError):
        if not fault_of(path):
            last = dict(torch.load(path, map_location="cpu", weights_only=True))
            last = mesh_last_epoch(node_last_epoch(last, run.metric))
            return last if last.get("format") == FORMAT else None
    return None


def _copied(earlier: Run, run: Run, epoch: int) -> bool:
    names = [path.stem for path in run_files(earlier.run_id) if path.stem.endswith(f"-{epoch}")]
    with suppress(OrreryError):
        for name in names:
            write_arrays(run.run_id, name, read_arrays(earlier.run_id, name))
        return bool(names)
    return False
