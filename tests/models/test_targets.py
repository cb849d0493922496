"""Every model on targets that are not classes."""

import pytest
import torch
from sklearn.metrics import average_precision_score, mean_absolute_error
from torch_geometric.data import Data
from torch_geometric.nn import GCN

import engine
from engine.models.registry import MODELS
from tests.graphs import random_data

TARGETS = {
    "one number": (lambda x: x[:, :1] - x[:, 1:2], mean_absolute_error),
    "two numbers": (lambda x: 2 * x[:, :2], mean_absolute_error),
    "labels": (lambda x: (x[:, :3] > 0.5).long(), average_precision_score),
}
NEED_CLASSES = {"legnn", "repulsion-gnn"}


def graph_with(target):
    data = random_data(90, density=0.04)
    masks = {name: data[name] for name in ("train_mask", "val_mask", "test_mask")}
    return Data(x=data.x, edge_index=data.edge_index, y=TARGETS[target][0](data.x), **masks)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("model", [*MODELS, GCN])
def test_it_trains_and_is_scored_as_scikit_learn_does_or_is_refused(model, target):
    data, small = graph_with(target), {"layers": 2, "hidden": 8, "epochs": 3}
    if model in NEED_CLASSES:
        with pytest.raises(engine.OrreryError, match="needs one class for each node"):
            engine.train(data, model, **small)
        assert engine.list_runs() == []
        return
    run = engine.train(data, model, **small)
    outputs, mask = engine.load_model(run.run_id)(data).detach(), data.test_mask
    assert run.status == "finished" and outputs.shape == data.y.shape
    assert run.test_score == pytest.approx(TARGETS[target][1](data.y[mask], outputs[mask]), rel=1e-4)
    torch.testing.assert_close(engine.replay(run.run_id).logits, outputs)
    assert len({epoch.val_loss for epoch in engine.get_history(run.run_id)}) == 3


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("settings", [{"cns_per_class": 1}, {"label_edges": "signed"}, {"consistency": 1}])
def test_what_needs_classes_is_refused(settings, target):
    with pytest.raises(engine.OrreryError, match="needs one class for each node"):
        engine.train(graph_with(target), "gcn", **settings)
