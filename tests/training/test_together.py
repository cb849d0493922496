"""Runs that train together, and epochs that are launched ahead, against the same ones alone and one by one."""

import random
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch._subclasses import FakeTensorMode
from torch_geometric.nn import GCN

import engine
from engine.errors import OrreryError
from engine.experiments import tuning
from engine.experiments.pool import InlinePool
from engine.models.lookup import blaming
from engine.models.own.offered import offer_object
from engine.runs.detached import train_detached, train_together
from engine.training import ahead, groups, loop
from engine.training.metrics.static import STATIC_METRICS
from engine.training.recording.cuda_graph import Recorder
from engine.training.trainer import Trainer
from engine.training.turns import AT_ONCE, runs_at_once
from tests import together_checks as checks
from tests.graphs import VARIANTS, random_data
from tests.together_checks import curves, small
from tests.training.replayed import Replayed

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture
def group_sizes(monkeypatch):
    """Runs train together on the CPU too. It lists how many of each group came to their end there."""
    monkeypatch.setenv(AT_ONCE, "8")
    sizes, together = [], groups.together

    def counted(*given):
        ends = together(*given)
        sizes.append(sum(not isinstance(end, Exception) for end in ends.values()))
        return ends

    monkeypatch.setattr(groups, "together", counted)
    return sizes


def record_with(recorder, monkeypatch):
    """The CPU then takes a card's path, with its metrics and its learning rates."""
    for module in ("engine.training.trainer", "engine.tasks.nodes.trainer"):
        monkeypatch.setattr(f"{module}.records_on", lambda _: True)
    monkeypatch.setattr("engine.training.trainer.Recorder", recorder)
    monkeypatch.setattr(ahead, "FETCH_EVERY_SECONDS", 1e9)


@pytest.fixture
def launched_ahead(monkeypatch):
    """The loop runs ahead on the CPU too. It lists how far ahead each epoch was."""
    monkeypatch.setattr(Trainer, "is_replaying", property(lambda self: bool(self.optimizer.state and self._outcomes)))
    record_with(lambda *_: None, monkeypatch)
    leads, launch = [], Trainer.launch
    monkeypatch.setattr(Trainer, "launch", lambda self, lead=0: leads.append(lead) or launch(self, lead))
    return leads


class Restless(nn.Module):
    """It draws from every global generator, and fails in its third step if it is 5 wide."""

    def __init__(self, in_channels, hidden_channels, out_channels):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(in_channels, hidden_channels), nn.BatchNorm1d(hidden_channels))
        self.head, self.steps = nn.Sequential(nn.Dropout(), nn.Linear(hidden_channels, out_channels)), 0

    def forward(self, x, edge_index):
        self.steps += self.training
        assert self.steps < 3 or self.head[1].in_features != 5
        return self.head(self.layers(x * (random.random() + np.random.rand())))


@pytest.mark.parametrize("model", sorted({settings["model"] for settings in VARIANTS}))
def test_seeds_together_equal_seeds_alone(model, group_sizes):
    checks.check_seeds_together_equal_seeds_alone("cpu", model=model, backend="reference", epochs=4)
    assert group_sizes == [3]


def test_seeds_that_run_ahead_together_equal_seeds_alone(group_sizes, launched_ahead):
    checks.check_seeds_together_equal_seeds_alone("cpu", epochs=16, model="uygcn")
    assert group_sizes == [3] and max(launched_ahead) > 5


def test_each_member_ends_in_its_own_way(group_sizes):
    own = {"dataset": "karate", "model": offer_object(Restless).name, "layers": None, "optimizer": "sgd", "epochs": 20}
    ways = ({"patience": 0}, {"patience": 1, "seed": 1}, {"lr": 1000, "weight_decay": 1000}, {"hidden": 5})
    configs, state = [small(**own | way) for way in ways], torch.get_rng_state()
    outcomes = train_together(configs)
    assert group_sizes == [3] and torch.get_rng_state().equal(state)
    assert [each.status for each in outcomes.values()] == ["finished", "finished", "diverged", "failed"]
    assert len(outcomes[configs[1]].history) < len(outcomes[configs[0]].history) == 20
    for config, found in outcomes.items():
        expected = train_detached(config)
        assert (found.reason, found.facts) == (expected.reason, expected.facts)
        assert curves(found.history) == curves(expected.history)
        np.testing.assert_equal(found.files, expected.files)


@pytest.mark.parametrize("broken", ["_Member", "_Member.take_turn"])
def test_runs_that_cannot_train_together_train_in_turn(broken, group_sizes, monkeypatch, caplog):
    monkeypatch.setattr(f"engine.training.turns.{broken}", None)
    groups._warn.cache_clear()
    for _ in range(2):
        checks.check_seeds_together_equal_seeds_alone("cpu", model="mlp", epochs=2)
    assert not any(group_sizes) and caplog.text.count("cannot train together") == 1


def test_a_group_is_no_larger_than_the_memory_allows(group_sizes, monkeypatch):
    def turns():
        yield
        return "done"

    monkeypatch.setattr(groups, "free_memory", lambda _: 10 / groups.SHARE)
    members = [groups.Member(turns, size, torch.device("cpu")) for size in (4, 4, 4, 20, 1, 1, 1)]
    assert list(groups.in_groups(members)) == ["done"] * 7 and group_sizes == [2, 3]


def test_only_runs_that_differ_in_numbers_share_a_job(monkeypatch):
    configs = [small(model=model, seed=seed, lr=0.1 + seed) for seed in range(5) for model in ("gcn", "mlp")]
    assert InlinePool().jobs(configs) == [[config] for config in configs]
    monkeypatch.setenv(AT_ONCE, "4")
    assert InlinePool().jobs(configs) == [configs[0:6:2], configs[6::2], configs[1:6:2], configs[7::2]]
    assert len(InlinePool(print).jobs(configs)) == 10
    monkeypatch.setenv(AT_ONCE, "0")
    with pytest.raises(OrreryError, match=AT_ONCE):
        runs_at_once(True)


def test_a_sweep_stores_each_run_of_a_group(group_sizes, monkeypatch):
    monkeypatch.setattr("engine.experiments.driver.LocalPool", lambda *_: InlinePool())
    engine.sweep("karate", "gcn", seeds=3, epochs=3, device="cpu")
    stored = sorted(engine.list_runs(), key=lambda run: run.config["seed"])
    assert group_sizes == [3] and [run.status for run in stored] == ["finished"] * 3
    assert stored[2].val_score == engine.train(**stored[2].config).val_score


def test_tuning_prunes_the_same_trials_together(group_sizes, monkeypatch):
    fixed = {"dataset": "karate", "model": "mlp", "epochs": 3, "device": "cpu"}
    together = tuning.tune(fixed, 5, 3, lambda *_: None, 64)
    (tuning.folder() / "tuning.log").unlink()
    monkeypatch.delenv(AT_ONCE)
    assert tuning.tune(fixed, 5, 3, lambda *_: None, 64) == together
    assert group_sizes[0] == 8 and len(group_sizes) == 2 and "pruned" in [each.status for each in together.trials]


@pytest.mark.parametrize(
    ("stop", "settings", "status"),
    [
        (
            13,
            {"model": "gcn", "metric": "roc_auc", "warmup": 12, "normalization": "batch"},
            "stopped",
        ),
        (None, {"model": "uygcn", "patience": 6, "lr": 0.1}, "finished"),
        (None, {"model": "gcn", "schedule": "plateau", "lr": 0.3, "patience": 0}, "finished"),
        (None, {"model": "gcn", "optimizer": "adamw", "lr": 1, "weight_decay": 30}, "diverged"),
    ],
)
def test_running_ahead_changes_nothing(stop, settings, status, launched_ahead):
    fit, *_ = checks.check_running_ahead_changes_nothing("cpu", stop, **settings)
    assert fit.status == status and max(launched_ahead) > 2
    if status == "finished":  # no epoch is wasted on an end that can be foreseen
        assert len(launched_ahead) == 2 * len(fit.history)


def test_a_run_that_was_launched_past_its_stop_resumes_exactly(launched_ahead):
    config, data = small(model="gcn", epochs=20), random_data()
    *_, last = checks.trained(config, data, stop=11)
    assert len(launched_ahead) == 20 and len(last["history"]) == 11
    checks.assert_same_fit(checks.trained(config, data, start=last)[0], checks.trained(config, data)[0])


@pytest.mark.parametrize("own", [False, True])
def test_replayed_epochs_follow_the_schedule_and_run_ahead_unless_the_model_is_a_users(own, monkeypatch):
    settings = {"model": offer_object(GCN).name} if own else {"model": "gcn", "backend": "reference"}
    config, data = small(**settings, metric="macro_f1", schedule="cosine", warmup=2, epochs=14), random_data()
    plain = checks.trained(config, data, stop=12)[0]
    record_with(lambda *given: Recorder(*given[:3], "it is the control"), monkeypatch)
    eager = checks.trained(config, data, stop=12)
    record_with(partial(Recorder, graph=Replayed), monkeypatch)
    checks.assert_same_run(replayed := checks.trained(config, data, stop=12), eager)
    assert replayed[0].recording == "recorded"
    assert len({epoch.seconds for epoch in replayed[0].history[8:]}) == (4 if own else 1)
    for name in ("train_loss", "train_score", "val_score"):  # a rate in a tensor is rounded to float32
        found, expected = ([getattr(epoch, name) for epoch in fit.history] for fit in (replayed[0], plain))
        assert found == pytest.approx(expected, rel=1e-4)


def test_the_static_metrics_equal_the_others_and_read_no_value():
    checks.check_static_metrics("cpu")
    with FakeTensorMode():
        for name, static in STATIC_METRICS.items():
            y = torch.zeros(5, 3) if name in ("mae", "rmse") else torch.zeros(5, dtype=torch.long)
            assert static(torch.zeros(5, 3), y, torch.ones(5, dtype=torch.bool)).shape == ()


def test_a_full_card_is_a_clear_error_also_in_a_users_model(monkeypatch):
    card = type("Card", (), {"name": "NVIDIA T4", "total_memory": 16e9})
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(loop, "generator_states", lambda _: None)
    monkeypatch.setattr(loop, "set_generator_states", lambda *_: None)
    told = pytest.raises(OrreryError, match="on the NVIDIA T4, which has 16 GB")
    with told, loop.training_on(torch.device("cuda")), blaming("Net"):
        raise torch.OutOfMemoryError("CUDA out of memory.")
    with pytest.raises(RuntimeError, match="shapes"), loop.training_on(torch.device("cuda")):
        raise RuntimeError("The shapes differ.")


@needs_cuda
@pytest.mark.parametrize(
    "check",
    [
        checks.check_seeds_together_equal_seeds_alone,
        checks.check_running_ahead_changes_nothing,
        checks.check_static_metrics,
    ],
)
def test_on_a_card(check):
    check("cuda")
