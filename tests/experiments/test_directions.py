"""Experiments on a metric that falls, with pairs that share a split, and with a callback."""

from statistics import mean
from types import SimpleNamespace

import pytest
from torch_geometric.data import Data

import engine
from engine.api.data.datasets import dataset_name
from engine.api.training.sweeps import create_sweep, run_sweep
from engine.experiments import tuning
from engine.experiments.comparison import differences, quantity_for
from engine.experiments.grid import make_grid
from engine.experiments.remedies.candidates import candidates
from engine.experiments.remedies.findings import FINAL, remedies_of
from engine.figures.sweeps.tables import difference_rows
from engine.runs.run import Run
from engine.tasks.nodes.config import NodeConfig
from engine.training.records import Epoch


@pytest.fixture
def prices():
    karate = engine.load_dataset("karate")
    return dataset_name(Data(x=karate.x, edge_index=karate.edge_index, y=3.5 * karate.y + 0.25))


def run_with(error, facts=None, **settings):
    config = NodeConfig({"dataset": "karate", "model": "gcn", "seed": 0, "metric": "mae", **settings})
    return Run(
        run_id="a0", kind=config.kind, status="finished", config=config, created="", val_score=error, **facts or {}
    )


def test_a_pair_shares_its_split_and_its_seed():
    gaps = {(0, 0): 1.0, (0, 1): 1.1, (1, 0): 0.9, (1, 1): 1.2}
    runs = [
        run_with(10 * split + 3 * seed + gap * (model == "mlp"), model=model, seed=seed, split_seed=split)
        for (split, seed), gap in gaps.items()
        for model in ("gcn", "mlp")
    ] + [run_with(99, seed=2, split_seed=0), run_with(0, model="mlp", seed=2, split_seed=1)]
    found = differences(runs, ["model"], "model", "mlp", quantity_for("val_score", runs))["gcn",]
    assert (found.runs, found.mean) == (4, pytest.approx(-mean(gaps.values())))
    assert difference_rows(runs, ["model"], "model", "mlp", "val_score")[0]["Reading"] == "lower, so better"
    assert make_grid({"dataset": "karate", "split_seed": "0,1", "layers": "2,3"}).varied == ["layers"]


@pytest.mark.parametrize(("sick", "helps"), [(300, True), (202, False), (None, True)])
def test_the_remedy_with_the_lowest_error_wins(sick, helps):
    errors = {"high": 250, "low": 200, "diverged": None}
    trials = [run_with(x, {"remedy": name, "remedy_trial": {"stage": FINAL}}) for name, x in errors.items()]
    found = remedies_of(run_with(sick), trials)
    assert [each.run.remedy for each in found.results] == ["low", "high", "diverged"]
    assert (found.best.remedy, found.helps) == ("low", helps)


def test_no_remedy_for_a_regression_has_cns(prices):
    found = candidates(NodeConfig.resolve({"dataset": prices, "model": "gcn"}), 2, "over-smoothed")
    assert found and not any(each.config.get("cns_per_class") or "ollapsing" in each.title for each in found)


def test_tuning_lowers_an_error(prices):
    winner = tuning.tune({"dataset": prices, "model": "gcn", "epochs": 4, "hidden": 8}, 5, 1, lambda *_: None)
    errors = [each.val_score for each in winner.trials]
    assert winner.scores["val_score"] == min(errors) < max(errors) and winner.scores["val_accuracy"] is None
    assert [errors[number] for number in winner.ranked] == sorted(errors)
    assert engine.train(**winner.config).val_score == pytest.approx(min(errors), rel=1e-5)


def test_a_trial_that_diverges_never_wins_on_an_error(prices, monkeypatch):
    errors = iter([None, 4.0, 5.0, None, 2.0, 3.0, *[None] * 2])

    def fitted(*_):
        best = (error := next(errors)) and Epoch(1, val_score=error, metric="mae")
        return SimpleNamespace(best=best, status="finished" if best else "diverged", interrupted=False)

    monkeypatch.setattr(tuning, "fit_without_test", fitted)
    winner = tuning.tune({"dataset": prices, "model": "gcn"}, 4, 2, lambda *_: None)
    assert [each.val_score for each in winner.trials] == [None, 4.5, None, 2.5] and winner.ranked[:2] == [3, 1]
    assert (winner.scores["val_score"], winner.scores["untuned_score"]) == (2.5, None)
    with pytest.raises(engine.OrreryError, match="Every trial diverged"):
        tuning.tune({"dataset": prices, "model": "mlp"}, 2, 2, lambda *_: None)


def sweep_of(**axes):
    grid = make_grid({"dataset": "karate", "model": "mlp", "epochs": "3", "hidden": "4", **axes})
    return create_sweep(grid.title, grid.configs, grid.varied)


@pytest.mark.parametrize("workers", [None, 2])
def test_a_callback_gets_each_epoch_with_its_run(workers):
    seen = []
    state = run_sweep(sweep_of(layers="1,2"), workers, on_epoch=seen.append)
    assert len(seen) == 6
    for run in state.runs:
        assert [epoch for epoch in seen if epoch.config == run.config] == engine.get_history(run.run_id)


def test_a_callback_stops_one_run_and_its_error_is_raised():
    sweep_id = sweep_of(layers="1,2")
    state = run_sweep(sweep_id, on_epoch=lambda epoch: epoch.config["layers"] == 1)
    assert [(run.status, run.epochs) for run in state.runs] == [("stopped", 1), ("finished", 3)]
    with pytest.raises(ZeroDivisionError):
        run_sweep(sweep_id, on_epoch=lambda _: 1 / 0)
    assert [run.epochs for run in run_sweep(sweep_id, on_epoch=lambda _: None).runs] == [3, 3]
