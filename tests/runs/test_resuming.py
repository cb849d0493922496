"""A run that goes on ends as one that never paused."""

import json
import random
from threading import Event

import numpy as np
import pytest
import torch
from torch import nn

import engine
from engine.api.runs import annotate_run, delete_runs, open_store
from engine.api.training.resuming import submit_resumed
from engine.home import LAST_EPOCH, run_folder
from engine.models.registry import MODELS
from engine.runs.worker import train_next
from engine.tasks.arrays import read_arrays
from tests.conftest import ROOT
from tests.graphs import variant_name
from tests.meshes import blobs, faust_layout, zipped
from tests.processes import orrery
from tests.visiting import press, visit

SMALL = {"layers": 2, "hidden": 8, "epochs": 6}
STATEFUL = [
    {"model": "gcn", "normalization": "batch", "rewiring": "virtual-node"},
    {"model": "mix-ad", "cns_per_class": 1, "edge_weights": True, "metric": "roc_auc"},
    {"model": "uygcn", "cn_source": "picked", "shuffle_cn_labels": True},
]


def at(number):
    return lambda epoch: epoch.epoch == number


def assert_same(run, other):
    """Bit for bit: the curves, the scores and the weights of every epoch that was kept."""
    curves = [[epoch[:5] for epoch in engine.get_history(each.run_id)] for each in (run, other)]
    assert curves[0] == curves[1] and run.config == other.config
    assert (run.status, run.test_score, run.kept_epochs) == (other.status, other.test_score, other.kept_epochs)
    for path in run_folder(other.run_id).glob("*.npz"):
        np.testing.assert_equal(read_arrays(run.run_id, path.stem), read_arrays(other.run_id, path.stem))
    last = [torch.load(run_folder(each.run_id) / LAST_EPOCH)["weights"] for each in (run, other)]
    torch.testing.assert_close(*last, rtol=0, atol=0)


@pytest.mark.parametrize("settings", [*({"model": name} for name in MODELS), *STATEFUL], ids=variant_name)
def test_every_model_goes_on_from_where_it_stopped(settings):
    options, seen = SMALL | settings, []
    stopped = engine.train("karate", **options, on_epoch=at(3))
    resumed = engine.resume(stopped.run_id, on_epoch=lambda epoch: seen.append(epoch.epoch))
    assert seen == [4, 5, 6] and resumed.continues == stopped.run_id and engine.get_run(stopped.run_id) == stopped
    assert_same(resumed, engine.train("karate", **options))


def test_patience_counts_across_a_stop_and_more_epochs_ignore_it():
    options = SMALL | {"epochs": 100, "patience": 3, "lr": 0.5}
    whole = engine.train("karate", "gcn", **options)
    assert whole.epochs == whole.best_epoch + 3 < 90
    for number in (whole.epochs - 1, whole.epochs):
        assert_same(engine.resume(engine.train("karate", "gcn", **options, on_epoch=at(number)).run_id), whole)
    longer = json.loads(orrery("resume", whole.run_id, "--more", 5, "--json").stdout)
    assert longer["provenance"]["after_epoch"] == whole.epochs
    at_once = engine.train("karate", "gcn", **options | {"epochs": whole.epochs + 5, "patience": 0})
    assert_same(engine.get_run(longer["run_id"]), at_once)


class Restless(nn.Module):
    """It draws from every generator, and keeps state outside its state_dict."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear, self.steps = nn.Linear(in_channels, out_channels), 0
        self.register_buffer("drift", torch.zeros(out_channels), persistent=False)

    def forward(self, x, edge_index):
        if not self.training:
            return self.linear(x)
        self.steps, self.drift = self.steps + 1, self.drift + torch.rand_like(self.drift)
        return self.linear(x * random.random() * np.random.rand() * self.steps) + self.drift


def test_a_users_model_keeps_its_generators_and_counters():
    stopped = engine.train("karate", Restless, epochs=6, on_epoch=at(3))
    resumed = engine.resume(stopped.run_id)
    assert resumed.provenance["after_epoch"] == 3
    assert_same(resumed, engine.train("karate", Restless, epochs=6))


def test_only_the_command_names_the_file():
    reference = f"{ROOT}/assets/examples/residual_sage.py:ResidualSAGE"
    run = engine.train("karate", reference, **SMALL)
    engine.models.own.offered.OFFERED.clear()
    refused = orrery("resume", run.run_id, "--more", 1)
    assert refused.returncode == 2 and "never imports" in refused.stderr
    assert json.loads(orrery("resume", run.run_id, "--more", 1, "--model", reference, "--json").stdout)["epochs"] == 7


@pytest.mark.parametrize("loss", ["damaged", "interrupted", "deleted"])
def test_without_its_last_epoch_it_trains_again_to_the_same_end(loss):
    def interrupt(epoch):
        raise KeyboardInterrupt

    if loss == "interrupted":
        with pytest.raises(KeyboardInterrupt):
            engine.train("karate", "gcn", **SMALL, on_epoch=interrupt)
    else:
        engine.train("karate", "gcn", **SMALL, on_epoch=at(3))
    (stopped,) = engine.list_runs()
    queued = submit_resumed(stopped.run_id)
    assert submit_resumed(stopped.run_id) == queued
    if loss == "damaged":
        content = (path := run_folder(stopped.run_id) / LAST_EPOCH).read_bytes()
        path.write_bytes(content[:200] + b"damage" + content[206:])
    if loss == "deleted":
        delete_runs([stopped.run_id])
    with open_store() as store:
        train_next(store, Event())
    assert "after_epoch" not in engine.get_run(queued).provenance
    assert_same(engine.get_run(queued), engine.train("karate", "gcn", **SMALL))


def test_a_failed_run_goes_on_from_its_last_save(monkeypatch):
    monkeypatch.setattr("engine.training.resuming.SAVE_EVERY_SECONDS", 0)
    with pytest.raises(ZeroDivisionError):
        engine.train("karate", "gcn", **SMALL, on_epoch=lambda epoch: 1 / (epoch.epoch - 4) is None)
    resumed = engine.resume(engine.list_runs()[0].run_id)
    assert resumed.provenance["after_epoch"] == 3
    assert_same(resumed, engine.train("karate", "gcn", **SMALL))


def test_a_matcher_keeps_its_schedule(tmp_path):
    zipped(path := tmp_path / "blobs.zip", faust_layout(blobs(4, 30)))
    stopped, whole = (engine.correspond(path, "gcn", epochs=3, on_epoch=each) for each in (at(1), None))
    resumed = engine.resume(stopped.run_id)
    assert resumed.provenance["after_epoch"] == 1
    assert_same(resumed, whole)
    assert orrery("resume", whole.run_id, "--more", 1).returncode == 0
    assert_same(engine.list_runs()[0], engine.correspond(path, "gcn", epochs=4, patience=0))


def test_what_cannot_go_on_is_refused_and_nothing_is_stored():
    run = engine.train("karate", "gcn", **SMALL)
    captured = engine.examine(Restless(34, 2), engine.load_dataset("karate"), layers=["linear"], store=True)
    queued = submit_resumed(run.run_id, 1)
    for run_id, more, words in (
        (run.run_id, None, "has finished"),
        (run.run_id, 0, "whole number"),
        (captured.run_id, 1, "did not train"),
        (queued, 1, "is queued"),
    ):
        with pytest.raises(engine.OrreryError, match=words):
            engine.resume(run_id, more=more)
    assert len(engine.list_runs()) == 3


def test_the_page_queues_it_and_shows_the_new_run():
    stopped, finished = (engine.train("karate", "gcn", **SMALL, on_epoch=each) for each in (at(3), None))
    annotate_run(stopped.run_id, "Mine")
    for run, label, epochs, name in ((stopped, "Resume", 6, "Mine"), (finished, "Train further", 106, "")):
        press(app := visit(run=run.run_id), label)
        new = engine.list_runs()[0]
        assert (new.continues, new.config["epochs"], new.name) == (run.run_id, epochs, name)
        assert new.run_id in app.query_params["run"]
