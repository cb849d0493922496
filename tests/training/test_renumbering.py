"""A large graph's nodes are renumbered inside the kernels. Nothing that a user sees may show it."""

import io
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import engine
from engine.api.views.exports import export_nodes
from engine.api.views.layers import RunAtEpoch, measure_layers
from engine.api.views.spectra import layer_frequencies
from engine.backends.numba.kernels import visiting
from engine.backends.numba.patterns import GraphPattern
from engine.training import memory
from tests.graphs import network_on, prepared

SETTINGS = {"layers": 4, "epochs": 4, "cns_per_class": 1, "edge_weights": True, "device": "cpu", "backend": "fused"}


def renumber_small_graphs(monkeypatch):
    monkeypatch.setattr(visiting, "CACHED_NODES", 0)
    order = GraphPattern(prepared(network_on(engine.load_dataset("karate"), model="gcn")).signed.graph).stencil.nodes
    assert (order.numpy() != np.arange(len(order))).mean() > 0.5


def exported(run, layer=None):
    return pd.read_csv(io.BytesIO(export_nodes(run.run_id, "csv", layer)))


@pytest.mark.parametrize("recomputed", [False, True])
def test_training_differs_only_by_rounding(recomputed, monkeypatch):
    plain = engine.train("karate", "mix-aw", **SETTINGS)
    renumber_small_graphs(monkeypatch)
    if recomputed:
        monkeypatch.setattr(memory, "RECOMPUTE_ABOVE", 0)
    renumbered = engine.train("karate", "mix-aw", **SETTINGS)
    assert renumbered.run_id != plain.run_id and renumbered.test_accuracy == plain.test_accuracy
    losses = [[epoch.val_loss for epoch in engine.get_history(run.run_id)] for run in (renumbered, plain)]
    np.testing.assert_allclose(*losses, rtol=1e-4)
    pd.testing.assert_frame_equal(exported(renumbered), exported(plain), rtol=0, atol=1e-4)


def test_a_stored_run_has_the_same_views_and_exports_in_any_order(monkeypatch):
    run = engine.train("karate", "mix-aw", **SETTINGS)

    def seen():
        at_epoch = RunAtEpoch(run, run.best_epoch)
        views = [asdict(layer) for layer in measure_layers(at_epoch).layers], vars(layer_frequencies(at_epoch))
        tables = exported(run), exported(run, layer=3), engine.predict(run.run_id, "karate")
        return views, [table.to_dict("list") for table in tables]

    plain = seen()
    renumber_small_graphs(monkeypatch)
    np.testing.assert_equal(seen(), plain)
