"""That neither company nor running ahead changes a result, on any device. They need no pytest."""

import io
from dataclasses import replace
from unittest.mock import patch

import torch
from torch.testing import assert_close

from engine.data.spec import UNLABELLED
from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.training import Keeper, fit_in_turns, fit_without_test, fits_without_test
from engine.training import groups
from engine.training.loop import copied_weights, training_on
from engine.training.metrics import METRICS
from engine.training.metrics.static import STATIC_METRICS
from engine.training.resuming import Resumption
from engine.training.turns import alone
from tests.graphs import random_data


def small(**settings):
    return NodeConfig.resolve({"layers": 2, "hidden": 8, "epochs": 12, "device": "cpu"} | settings)


def curves(history):
    return repr([replace(epoch, seconds=0).row for epoch in history])


def assert_same_fit(found, expected):
    assert (found.status, curves(found.history)) == (expected.status, curves(expected.history))
    assert (found.best and found.best.epoch) == (expected.best and expected.best.epoch)
    assert_close(found.network.state_dict(), expected.network.state_dict(), rtol=0, atol=0, equal_nan=True)


def check_seeds_together_equal_seeds_alone(device, **settings):
    data, settings = random_data(), {"model": "mix-ad", "epochs": 30, "device": device} | settings
    configs = [small(**settings, seed=seed, patience=patience) for seed, patience in ((0, 0), (1, 2), (2, 9))]
    with patch.object(groups, "_alone", wraps=groups._alone) as in_turn:
        fits = list(fits_without_test([(config, data) for config in configs]))
    assert device == "cpu" or not in_turn.called, "they did not train together"
    for config, found in zip(configs, fits, strict=True):
        assert_same_fit(found, fit_without_test(config, data))
    assert curves(fits[0].history[:2]) != curves(fits[1].history[:2])


def trained(config, data, stop=None, start=None):
    """A fit, with the epochs that it told, its snapshots, and the last epoch that it saved."""
    told, snapshots, saved = [], {}, [None]

    def save(last):
        torch.save(last, file := io.BytesIO())
        saved[0] = torch.load(io.BytesIO(file.getvalue()), map_location="cpu", weights_only=True)

    def on_epoch(epoch):
        told.append(epoch)
        return epoch.epoch == stop

    keeper = Keeper({8}.__contains__, lambda built, epoch: snapshots.update({str(epoch): copied_weights(built.model)}))
    with training_on(torch.device(config["device"])):
        fit = alone(fit_in_turns(config, data, on_epoch, keeper, Resumption(start, save)))
    return fit, told, snapshots, saved[0]


def assert_same_run(found, expected):
    assert_same_fit(found[0], expected[0])
    assert curves(found[1]) == curves(expected[1])
    assert_close(found[2], expected[2], rtol=0, atol=0, equal_nan=True)
    assert (found[3] is None) == (expected[3] is None)
    if found[3]:
        for part in ("weights", "best_weights", "trainer"):
            assert_close(found[3][part], expected[3][part], rtol=0, atol=0)
        for name, state in found[3]["generators"].items():
            other = expected[3]["generators"][name]
            assert state.equal(other) if torch.is_tensor(state) else state == other


def check_running_ahead_changes_nothing(device, stop=13, **settings):
    """It gives the run, after a comparison with the same one fetched after every epoch."""
    from engine.training import ahead

    config, data = small(**{"model": "mix-ad", "epochs": 30, "device": device} | settings), random_data()
    found, most = trained(config, data, stop), ahead.MOST_EPOCHS
    ahead.MOST_EPOCHS = 1
    try:
        assert_same_run(found, trained(config, data, stop))
    finally:
        ahead.MOST_EPOCHS = most
    return found


def check_static_metrics(device):
    """With ties, rows that do not count, missing targets, an absent class, and nothing to rank."""
    random = torch.Generator().manual_seed(0)
    counts, outputs = torch.rand(60, generator=random) < 0.8, torch.randint(3, (60, 4), generator=random).float()
    classes, is_missing = torch.randint(3, (60,), generator=random), torch.rand(60, 4, generator=random) < 0.2
    labels = torch.randint(2, (60, 4), generator=random).masked_fill(is_missing, UNLABELLED)
    numbers = torch.randn(60, 4, generator=random).masked_fill(is_missing, torch.nan)
    labels[:, 0], numbers[:, 0] = 1, torch.nan
    spread = torch.randn(60, 4, generator=random)
    cases = {
        "classes": [(spread, classes), (outputs[:, :2], classes % 2), (spread, 0 * classes)],
        "multilabel": [(outputs, labels), (spread, 0 * labels)],
        "regression": [(outputs, numbers), (outputs[:, :1], numbers[:, 1])],
    }
    for name, static in STATIC_METRICS.items():
        for found, y in (case for kind in METRICS[name].targets for case in cases[kind]):
            value = static(found.to(device), y.to(device), counts.to(device))
            assert abs(value.item() - METRICS[name].score(found[counts], y[counts])) < 1e-12, name
