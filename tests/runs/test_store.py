"""What is stored, and what a fault may not take away."""

import errno
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch

import engine
from engine.api.training.queue import submit
from engine.errors import OrreryError
from engine.runs.store import Store
from engine.tasks.nodes import checkpoint
from engine.tasks.nodes.config import NodeConfig


def quick(**settings):
    return engine.train("karate", **{"model": "gcn", "epochs": 5, "device": "cpu"} | settings)


def accuracy_on_replay(run):
    replay = engine.replay(run.run_id)
    return (replay.logits.argmax(1) == replay.data.y)[replay.data.test_mask].double().mean().item()


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "uygat", "cn_source": "picked"},
        {"model": "mix-ad", "cns_per_class": 2, "edge_weights": True},
        {"model": "advection", "scheme": "printed", "orientation": "random"},
    ],
)
def test_a_stored_run_replays_its_best_epoch(settings):
    run = quick(**settings)
    replay, best = engine.replay(run.run_id), engine.get_history(run.run_id)[run.best_epoch - 1]
    mask = replay.data.val_mask
    assert torch.nn.functional.cross_entropy(replay.logits[mask], replay.data.y[mask]) == pytest.approx(best.val_loss)
    assert accuracy_on_replay(run) == run.test_accuracy
    assert len(replay.states) == run.config["layers"] + 1
    assert engine.list_runs() == [run]


def test_a_callback_stops_a_run_which_keeps_its_best_epoch():
    run = quick(epochs=100, on_epoch=lambda epoch: epoch.epoch == 3)
    assert (run.status, run.epochs, accuracy_on_replay(run)) == ("stopped", 3, run.test_accuracy)


def test_ctrl_c_keeps_the_best_epoch():
    def interrupt(epoch):
        if epoch.epoch == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        quick(on_epoch=interrupt)
    (run,) = engine.list_runs()
    assert (run.status, accuracy_on_replay(run)) == ("stopped", run.test_accuracy)


def test_nan_gives_diverged_with_advice():
    run = quick(model="wave", step=100, layers=64)
    assert (run.status, run.test_accuracy) == ("diverged", None)
    assert "a step below 100" in run.reason
    with pytest.raises(OrreryError, match="has no weights"):
        engine.replay(run.run_id)


def test_a_disk_that_fills_under_the_weights_damages_no_earlier_run(monkeypatch, home):
    earlier = quick()

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(OrreryError, match="No space left"):
        quick(seed=1, on_epoch=lambda epoch: epoch.epoch == 5 and monkeypatch.setattr(os, "fsync", full))
    failed, kept = engine.list_runs()
    assert (failed.status, kept, accuracy_on_replay(kept)) == ("failed", earlier, earlier.test_accuracy)
    assert "No space left" in failed.reason
    assert len(list(home.rglob("checkpoint.npz"))) == 1


def test_a_disk_that_fills_under_the_database_damages_no_earlier_run(monkeypatch):
    earlier, connect = quick(), sqlite3.connect

    def cramped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # SQLite raises this to the present size
        return connection

    with monkeypatch.context() as patch, pytest.raises(OrreryError, match="disk is full"):
        patch.setattr(sqlite3, "connect", cramped)
        quick(epochs=500, patience=0)
    failed, kept = engine.list_runs()
    assert (failed.status, kept, accuracy_on_replay(kept)) == ("failed", earlier, earlier.test_accuracy)


def test_snapshots_stay_within_their_allowance(monkeypatch, home):
    monkeypatch.setattr(checkpoint, "SNAPSHOT_BYTES", 30_000)
    run = quick(epochs=64, patience=0)
    assert run.snapshots == [0, 8, 64] and len(list(home.rglob("epoch-*.npz"))) == 3


def test_many_writers_can_start_on_a_new_store():
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda seed: submit(NodeConfig.resolve({"seed": seed})), range(32)))
    assert sorted(run.run_id for run in engine.list_runs()) == sorted(set(ids)) and len(set(ids)) == 32


def test_damaged_weights_are_named(home):
    run = quick()
    path = home / "runs" / run.run_id / "checkpoint.npz"
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(OrreryError, match="missing or damaged"):
        engine.replay(run.run_id)


def test_a_damaged_store_is_named_and_left_alone(home):
    home.mkdir()
    (home / "orrery.db").write_bytes(b"not a database" * 100)
    with pytest.raises(OrreryError, match="is damaged"):
        engine.list_runs()
    assert (home / "orrery.db").read_bytes() == b"not a database" * 100


def test_a_store_from_a_newer_orrery_is_refused(home):
    with Store(), closing(sqlite3.connect(home / "orrery.db")) as connection:
        connection.execute("PRAGMA user_version = 999")
    with pytest.raises(OrreryError, match="newer Orrery"):
        engine.list_runs()


def test_read_only_mode_refuses_to_train_or_download(monkeypatch):
    monkeypatch.setenv("ORRERY_READ_ONLY", "1")
    for action in (quick, lambda: submit(NodeConfig.resolve({})), lambda: engine.load_dataset("cora")):
        with pytest.raises(OrreryError, match="read-only"):
            action()
