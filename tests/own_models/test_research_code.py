"""A research repository's model trains as it is written, once its arguments have been given their roles."""

import json
import shlex
from copy import deepcopy

import pytest
import torch
from torch import nn
from torch.nn.functional import nll_loss
from torch.testing import assert_close
from torch_geometric.nn import GCNConv
from torch_geometric.utils import to_dense_adj

import engine
from engine import OrreryError
from engine.experiments.remedies.candidates import candidates
from engine.models.own.adjacency import OnAdjacency
from tests.processes import orrery

CODE = """
class Layer(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width, width) / width)

    def forward(self, input, adj, h0, share):
        return (torch.spmm(adj, input) * (1 - share) + share * h0) @ (torch.eye(len(self.weight)) + self.weight)


class Deep(nn.Module):
    def __init__(self, nfeat, nlayers, nhidden, nclass, dropout, lamda):
        super().__init__()
        self.first, self.last = nn.Linear(nfeat, nhidden), nn.Linear(nhidden, nclass)
        self.convs = nn.ModuleList(Layer(nhidden) for _ in range(nlayers))
        self.dropout, self.lamda = nn.Dropout(dropout), lamda

    def forward(self, x, adj):
        x = first = self.first(x).relu()
        for conv in self.convs:
            x = conv(self.dropout(x), adj, first, self.lamda).relu()
        return self.last(x).log_softmax(dim=1)
"""
ROLES = {"nfeat": "in_channels", "nclass": "out_channels", "nhidden": "hidden_channels", "nlayers": "num_layers"}
GIVEN = {"set": ROLES | {"lamda": 0.1}, "adjacency": "sparse"}


@pytest.fixture
def deep():
    exec("import torch\nfrom torch import nn" + CODE, cell := {"__name__": "cell"})
    return cell["Deep"]


def built_with(parameters, **options):
    """What a function with these parameters is called with, and the run."""
    calls, cell = [], {"GCNConv": GCNConv, "__name__": "cell"}
    exec(f"def make({parameters}):\n    note(locals())\n    return GCNConv(34, 2)", cell)
    cell["note"] = calls.append
    run = engine.train("karate", cell["make"], epochs=1, **options)
    return calls[-1], run


@pytest.mark.parametrize("adjacency", ["sparse", "dense"])
def test_it_has_the_losses_of_its_own_loop(deep, adjacency):
    run = engine.train("karate", deep, layers=3, hidden=8, dropout=0.2, epochs=6, **GIVEN | {"adjacency": adjacency})
    data = engine.load_dataset("karate")
    adj = to_dense_adj(data.edge_index)[0] + torch.eye(34)
    adj = adj / (adj.sum(0) * adj.sum(1, keepdim=True)).sqrt()
    torch.manual_seed(0)
    model = deep(34, 3, 8, 2, 0.2, 0.1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for epoch in engine.get_history(run.run_id):
        optimizer.zero_grad()
        (loss := nll_loss(model(data.x, adj)[data.train_mask], data.y[data.train_mask])).backward()
        optimizer.step()
        assert epoch.train_loss == pytest.approx(loss.item(), rel=1e-4)
    assert (run.epochs, run.depth, run.warnings) == (6, 3, [])
    assert_close(engine.load_model(run.run_id)(data.x, data.edge_index), engine.replay(run.run_id).logits)


def test_the_matrix_is_gcnconvs_on_a_weighted_directed_graph():
    class Product(nn.Module):
        def forward(self, x, adj):
            return adj @ x

    torch.manual_seed(0)
    x, edge_index, weight = torch.randn(4, 3), torch.tensor([[0, 0, 1, 2], [1, 2, 2, 3]]), torch.rand(4)
    conv = GCNConv(3, 3)
    assert_close(OnAdjacency(Product(), dense=False)(conv.lin(x), edge_index, weight), conv(x, edge_index, weight))


def test_sweeps_tuning_and_remedies_act_on_it(deep):
    runs = engine.sweep("karate", [deep, "gcn"], layers=[1, 3], hidden=4, epochs=1, **GIVEN)
    assert [engine.get_run(each).depth for each in runs.run_id] == [1, 3, 1, 3]
    found = engine.tune("karate", deep, trials=3, seeds=1, epochs=2, **GIVEN)
    run = engine.train("karate", deep, **found.attrs["options"])
    assert found.hidden.nunique() > 1 and run.val_score == pytest.approx(found.val_score[0])
    assert engine.replay(run.run_id).states[1].shape[1] == found.hidden[0]
    remedied = engine.train("karate", deep, layers=3, hidden=4, epochs=1, normalization="pair", **GIVEN)
    assert not engine.replay(remedied.run_id).logits.allclose(engine.replay(runs.run_id[1]).logits)
    sick = engine.get_run(runs.run_id[1]).config
    tried = candidates(sick, 3, "over-smoothed")
    assert {each.config["layers"] for each in tried} == {3} and any(each.keeps_layers for each in tried)
    assert sick.changed(layers=5).items() >= {"layers": 5, "set.nlayers": "num_layers", "adjacency": "sparse"}.items()


def test_the_command_shows_the_way_out_and_repeats_itself(written):
    command = ["train", "--dataset", "karate", "--epochs", 2, "--model", f"{written(CODE)}:Deep"]
    assert "--set nfeat=in_channels" in orrery(*command).stderr
    assert "--set NAME=num_layers" in orrery(*command, "--layers", 3).stderr
    pairs = ("nfeat=features", "nclass=classes", "nhidden=@hidden", "nlayers=layers", "dropout=dropout", "lamda=0.1")
    command += [word for pair in pairs for word in ("--set", pair)]
    assert "--adjacency sparse" in orrery(*command).stderr
    told = json.loads(orrery(*command, "--adjacency", "sparse", "--layers", 3, "--json").stdout)
    run = engine.get_run(told["run_id"])
    again = json.loads(orrery(*shlex.split(run.config.command())[1:], "--json").stdout)
    assert run.depth == 3 and (again["config"], again["val_score"]) == (told["config"], told["val_score"])


@pytest.mark.parametrize(
    ("parameters", "value", "arrives"),
    [
        ("a", "features", 34),
        ("a=7", "classes", 2),
        ("a=None", "in_channels", 34),
        ("out_channels, a", "in_channels", 34),
        ("out_channels, a: int", "features", 34),
        ("out_channels, a='sum'", "@features", 34),
        ("out_channels, a", "features", "features"),
        ("out_channels, a", "dropout", "dropout"),
        ("a='sum'", "features", "features"),
        ("a='sum'", "num_layers", "num_layers"),
        ("a: str", "layers", "layers"),
        ("a=None", "hidden", "hidden"),
        ("a", "max", "max"),
    ],
)
def test_a_word_that_may_be_text_stays_text(parameters, value, arrives):
    assert built_with(parameters, set={"a": value})[0]["a"] == arrives


def test_a_default_is_kept_and_an_argument_may_have_an_options_name():
    roles = {"layers": "num_layers", "hidden": "hidden_channels", "other": "hidden_channels", "p": "dropout"}
    given, run = built_with("layers=5, hidden=6, other=6, p=0.25", set=roles, hidden=9)
    assert given == {"layers": 5, "hidden": 9, "other": 9, "p": 0.25}
    assert run.config.items() >= {"layers": 5, "hidden": 9, "dropout": 0.25}.items()


def test_kwargs_takes_pygs_names_only_for_want_of_others():
    given, _ = built_with("nfeat, **more", set={"nfeat": "in_channels", "depth": "num_layers"}, layers=3)
    assert given == {"nfeat": 34, "more": {"depth": 3}}


def test_a_namespace_is_given_field_by_field():
    with pytest.raises(OrreryError, match=r"args\.FIELD"):
        built_with("args")
    given, _ = built_with(
        "args", set={"args.nfeat": "features", "args.depth": "num_layers", "args.act": "elu"}, layers=4
    )
    for args in (given["args"], deepcopy(given["args"])):
        assert (args.nfeat, args["depth"], vars(args)["act"]) == (34, 4, "elu") and not hasattr(args, "other")


def test_a_keyword_that_the_model_names_is_not_taken_for_the_recipe():
    given, run = built_with("clip=3, loss='a'", clip=1, loss="b")
    assert given == {"clip": 1, "loss": "b"} and (run.config["clip"], run.config["loss"]) == (0, "auto")
    given, run = built_with("clip=3", clip=1, set={"clip": 2})
    assert (given["clip"], run.config["clip"]) == (2, 1)
