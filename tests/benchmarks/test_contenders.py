"""The benchmark compares like with like. Nothing here asserts a speed."""

import re

import networkx as nx
import pytest
import torch
from torch.testing import assert_close

from benchmarks import contenders, runs
from benchmarks.cases import DEEP, REMEDIED, SHALLOW, Case, Generated
from benchmarks.timing import time_in_turns
from engine.errors import OrreryError

CPU, TINY = torch.device("cpu"), Generated(60, 200, 8, 3)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(("model", "options"), [*((model, {}) for model in SHALLOW + DEEP), *REMEDIED.items()])
def test_stock_pyg_computes_what_orrery_does(model, options):
    case = Case(TINY, model, 2, options)
    names = [name for name in contenders.contenders_for(model, "cpu") if not name.startswith(("compiled", "floor"))]
    ours, *stock = (contenders.CONTENDERS[name](case.config(), case.data(), CPU) for name in names)
    for contender in stock:
        assert_close(contender.logits, ours.logits)
        assert torch.tensor(contender.epoch()).isfinite().all()


def test_the_graph_with_communities_has_them_and_hubs_but_its_numbers_tell_neither():
    edges = Generated(6000, 40_000, 2, 2, communities=True).build().edge_index
    graph, degree = nx.Graph(edges.T.tolist()), edges[0].bincount()
    assert nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0, resolution=0.8)) > 0.4
    assert degree.max() > 20 * degree.median()
    assert abs(torch.corrcoef(edges.float())[0, 1]) < 0.1


def test_a_contender_that_cannot_fit_is_not_run(monkeypatch):
    monkeypatch.setattr(contenders, "free_memory", lambda _: 1e6)
    case = Case(TINY, "mix-ad", 64)
    with pytest.raises(OrreryError, match="needs about"):
        contenders.pyg(case.config(), case.data(), CPU)


def test_each_contender_is_timed_or_says_why_not():
    fits, too_large = Case(TINY, "gcn", 2), Case(TINY, "mix-ad", 1024, {"hidden": 4096})
    *timed, refused = time_in_turns([("Orrery", fits), ("plain PyG", fits), ("Orrery", too_large)], "cpu", turns=1)
    assert all(timing.seconds and timing.peak > 0 for timing in timed)
    assert not refused.seconds and "needs about" in refused.refusal


def test_a_contender_that_crashes_does_not_stop_the_others():
    case = Case(TINY, "gcn", 2)
    crashed, timed = time_in_turns([("no such contender", case), ("floor", case)], "cpu", turns=1)
    assert crashed.refusal == "failed: KeyError" and timed.seconds


def test_whole_runs_are_timed_with_their_first_epoch(monkeypatch):
    monkeypatch.setattr(runs, "RUNS", [{"dataset": "karate", "model": "gcn", "epochs": 2}])
    monkeypatch.setattr(runs, "BACKENDS", {"Reference": "reference"})
    _, line = runs.table("cpu")
    assert re.fullmatch(r"\| gcn \| 2 \| 2 \| [\d.]+ \([\d.]+\) \| [\d.]+% \|", line)
