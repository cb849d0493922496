"""Training in parts."""

import networkx as nx
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv
from torch_geometric.utils import subgraph

import engine
from engine.models.building import model_input
from engine.models.labels import wiring_of
from engine.models.registry import MODELS
from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.parts import part_loader
from engine.training import memory
from tests.graphs import data_of, network_on, random_data, variant_name

SMALL = {"layers": 2, "hidden": 8, "epochs": 3, "batch_size": 12}


def losses(run):
    return [(epoch.train_loss, epoch.val_loss) for epoch in engine.get_history(run.run_id)]


@pytest.mark.parametrize("batch_size", [1, 7, 50, 199])
def test_the_parts_are_induced_subgraphs_that_cover_the_graph_once(batch_size):
    data = random_data(200, density=0.05)
    data.edge_weight = data.edge_index.sum(dim=0).float()
    loader = part_loader(graph := model_input(data, normalize_features=False), batch_size)
    parts = list(loader)
    assert len(parts) == len(loader) and torch.cat([part.n_id for part in parts]).sort().values.equal(torch.arange(200))
    for part in parts:
        edges, weight = subgraph(part.n_id, data.edge_index, data.edge_weight, relabel_nodes=True, num_nodes=200)
        assert part.num_nodes <= batch_size and part.edge_index.equal(edges) and part.edge_weight.equal(weight)
        assert part.x.equal(data.x[part.n_id]) and part.y.equal(graph.y[part.n_id])
        assert (part.y[~part.train_mask] == -1).all()


def test_parts_keep_the_edges_of_communities_and_differ_between_epochs():
    caves = nx.connected_caveman_graph(200, 10)
    shuffled = nx.relabel_nodes(caves, dict(enumerate(torch.randperm(2000).tolist())))
    loader = part_loader(model_input(data := data_of(shuffled), normalize_features=False), 500)
    first, second = list(loader), list(loader)
    assert sum(part.num_edges for part in first) > 0.8 * data.num_edges  # parts of random nodes would keep a quarter
    assert not first[0].n_id.equal(second[0].n_id)


@pytest.mark.parametrize(
    "settings",
    [{"model": "uygcn", "cns_per_class": 2}, {"model": "legnn"}, {"model": "gcn", "label_edges": "signed"}],
    ids=variant_name,
)
def test_on_a_part_a_model_with_labels_is_the_model_of_that_subgraph(settings):
    data = random_data(60)
    part = data.subgraph(nodes := torch.randperm(60)[:40].sort().values)
    whole, own = network_on(data, **settings).eval(), network_on(part, **settings).eval()
    before = whole()
    with wiring_of(whole).on_subgraph(nodes):
        assert_close(whole(part.x, part.edge_index), own())
    assert whole().equal(before)


@pytest.mark.parametrize("model", sorted(MODELS.keys() - {"geom-gcn"}))
def test_every_model_trains_in_parts_and_is_scored_on_the_whole_graph(model):
    run, data = engine.train("karate", model, **SMALL), engine.load_dataset("karate")
    assert run.status == "finished"
    assert losses(run) != losses(engine.train("karate", model, **SMALL | {"batch_size": 0}))
    logits = engine.load_model(run.run_id)(data.x, data.edge_index)
    loss = nn.functional.cross_entropy(logits[data.val_mask], data.y[data.val_mask])
    assert loss.item() == pytest.approx(losses(run)[run.best_epoch - 1][1], rel=1e-4)


@pytest.mark.parametrize(
    "settings",
    [{"model": "geom-gcn"}, {"model": "mix-ad", "edge_weights": True}, {"model": "uygcn", "cn_source": "picked"}],
    ids=variant_name,
)
def test_a_model_that_holds_values_of_the_whole_graph_is_refused(settings):
    with pytest.raises(engine.OrreryError, match=r"needs the whole graph in each step.*batch_size=0"):
        engine.train("karate", **SMALL | settings)
    assert engine.list_runs() == []


def test_one_part_is_the_whole_graph():
    runs = [engine.train("karate", "gcn", epochs=3, batch_size=size) for size in (0, 34)]
    assert losses(runs[0]) == losses(runs[1])


def test_a_run_in_parts_resumes_exactly():
    options = SMALL | {"consistency": 1, "patience": 0}
    first, whole = (engine.train("karate", "uygcn", **options | {"epochs": epochs}) for epochs in (3, 5))
    assert losses(engine.resume(first.run_id, more=2)) == losses(whole)


class Cached(nn.Module):
    def __init__(self, in_channels, out_channels, cached=True):
        super().__init__()
        self.conv = GCNConv(in_channels, out_channels, cached=cached)

    def forward(self, x, edge_index):
        return self.conv(x, edge_index)


def test_a_layer_that_caches_its_graph_gets_each_part():
    runs = [engine.train("karate", Cached, cached=cached, epochs=3, batch_size=12) for cached in (True, False)]
    assert losses(runs[0]) == losses(runs[1])


def test_in_parts_the_memory_that_depth_takes_is_a_parts():
    data, cpu = random_data(600), torch.device("cpu")
    whole, parts = (memory.estimate(NodeConfig.resolve({"layers": 64, "batch_size": n}), data, cpu) for n in (0, 60))
    assert parts.kept == pytest.approx(whole.kept / 10) and parts.peak < whole.peak - 0.9 * whole.kept + 1


@pytest.mark.parametrize("metric", ["mae", "rmse"])
@pytest.mark.parametrize(("shift", "unit"), [(3e5, 5e4), (0, 1e-4)])
def test_the_unit_of_a_target_does_not_change_what_is_learned(metric, shift, unit):
    given = random_data(200)
    y = given.x.sum(dim=1)
    plain, scaled = (
        engine.train(Data(given.x, given.edge_index, y=values), "sage", metric=metric, epochs=60, dropout=0)
        for values in (y, shift + unit * y)
    )
    assert plain.test_score < 0.6 * plain.majority_score
    assert scaled.test_score == pytest.approx(unit * plain.test_score, rel=0.05)
