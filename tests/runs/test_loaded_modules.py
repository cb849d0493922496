"""`load_model` gives the trained module itself, which can be copied and takes a batch of graphs."""

import pickle
from copy import deepcopy

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCN, GCNConv

import engine
from engine.models.gnn import GNN
from engine.models.transductive import why_transductive
from engine.tasks.nodes.config import NodeConfig
from tests.graphs import PRINTED, VARIANTS, random_data, variant_name

SMALL = {"layers": 2, "hidden": 8, "epochs": 2}
PREPARED = [
    {"normalize_features": True},
    {"rewiring": "virtual-node"},
    {"rewiring": "virtual-node", "normalization": "batch"},
    {"rewiring": "fosr"},
    {"normalization": "pair"},
    {"normalization": "batch", "residual_connection": True, "identity_mapping": 0.5, "edge_dropout": 0.2},
]
INDUCTIVE = [
    *(settings for settings in VARIANTS + PRINTED if not why_transductive(NodeConfig.resolve(settings))),
    *({"model": name, "cns_per_class": 0} for name in ("uygcn", "uygat")),
    *({"model": "gcn", **settings} for settings in PREPARED),
]


class Net(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.middle, self.last = GCNConv(in_channels, 8), GCNConv(8, 8), GCNConv(8, out_channels)

    def forward(self, x, edge_index):
        return self.last(self.middle(self.first(x, edge_index).relu(), edge_index).relu(), edge_index)


class OfData(Net):
    def forward(self, data):
        return super().forward(data.x, data.edge_index)


class Summing(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.lin = nn.Linear(in_channels, out_channels)

    def forward(self, x, edge_index):
        return self.lin(x.index_add(0, edge_index[1], x[edge_index[0]]))


def scripted(in_channels, out_channels):
    return torch.jit.script(Summing(in_channels, out_channels))


def traced(in_channels, out_channels):
    return torch.jit.trace(Summing(in_channels, out_channels), (torch.ones(2, in_channels), torch.tensor([[0], [1]])))


class SummingData(Summing):
    def forward(self, data):
        return super().forward(data.x, data.edge_index)


def compiled(in_channels, out_channels):
    return torch.compile(SummingData(in_channels, out_channels), backend="eager")


def copies_of(model):
    return deepcopy(model), pickle.loads(pickle.dumps(model))


@torch.no_grad()
def check(run, model, copies):
    home = engine.load_dataset("karate")
    graphs = [random_data(size, features=34) for size in (12, 30, 19)]
    graphs = [Data(x=scale * graph.x, edge_index=graph.edge_index) for scale, graph in enumerate(graphs, start=1)]
    batch, alone = Batch.from_data_list(graphs), torch.cat([model(graph.x, graph.edge_index) for graph in graphs])
    for each in (model, *copies):
        assert_close(each(home), engine.replay(run.run_id).logits)
        assert_close(each(batch), alone, rtol=1e-4, atol=1e-4)
        assert_close(each(batch.x, batch.edge_index, batch=batch.batch), alone, rtol=1e-4, atol=1e-4)
    for parameter in (parameter for each in copies for parameter in each.parameters()):
        parameter.zero_()
    assert_close(model(home), engine.replay(run.run_id).logits)
    assert not any(each(home).allclose(model(home)) for each in copies)


@pytest.mark.parametrize("settings", INDUCTIVE, ids=variant_name)
def test_one_of_ours(settings):
    model = engine.load_model((run := engine.train("karate", **SMALL | settings)).run_id)
    assert isinstance(model, GNN)
    check(run, model, copies_of(model))


@pytest.mark.parametrize(
    ("kind", "settings"), [(GCN, SMALL), (Net, {}), (OfData, {}), *((Net, x) for x in PREPARED), (OfData, PREPARED[2])]
)
def test_a_users_is_an_instance_of_their_class(kind, settings):
    model = engine.load_model((run := engine.train("karate", kind, **{"epochs": 2} | settings)).run_id)
    assert type(model) is kind
    check(run, model, copies_of(model))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("make", [scripted, traced, compiled])
def test_a_scripted_or_compiled_one(make):
    """PyTorch does not pickle TorchScript."""
    model = engine.load_model((run := engine.train("karate", make, epochs=2)).run_id)
    check(run, model, copies_of(model) if make is compiled else [deepcopy(model)])
