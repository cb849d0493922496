"""train, sweep and tune take a Data, with the recipe, and refuse what does not suit its target."""

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data
from torch_geometric.nn import GCN

import engine
from engine import OrreryError
from engine.api.catalogue import imported_names
from engine.api.data.datasets import dataset_name
from engine.api.training.queue import submit
from engine.tasks.nodes.config import NodeConfig

QUICK = {"epochs": 2, "hidden": 4}


def ring(seed=0, y=None):
    torch.manual_seed(seed)
    nodes, ends = torch.arange(60), torch.stack([torch.arange(60), torch.arange(60).roll(1)])
    masks = {f"{part}_mask": nodes // 20 == place for place, part in enumerate(("train", "val", "test"))}
    edge_index = torch.cat([ends, ends.flip(0)], dim=1)
    return Data(x=torch.randn(60, 3), edge_index=edge_index, y=nodes % 3 if y is None else y, **masks)


NUMBERS, LABELS = torch.linspace(-1, 1, 60), (torch.arange(120).reshape(60, 2) % 3 > 0).long()


def test_a_data_is_one_dataset_and_a_list_of_them_is_an_axis():
    seen, run = [], engine.train(ring(), GCN, **QUICK)
    one = engine.sweep(ring(), GCN, **QUICK)
    several = engine.sweep([ring(), ring(1), "karate"], GCN, on_epoch=seen.append, **QUICK)
    assert one.run_id.tolist() == [run.run_id] == several.run_id[:1].tolist() and several.dataset.nunique() == 3
    assert [epoch.config["dataset"] for epoch in seen] == several.dataset[1:].repeat(2).tolist()


def test_a_loss_and_an_optimiser_reach_sweeps_and_tuning():
    def doubled(output, y):
        return 2 * cross_entropy(output, y)

    runs = engine.sweep(ring(), GCN, loss=["auto", doubled], optimizer=torch.optim.RMSprop, **QUICK)
    plain, ours = (engine.get_history(each)[0].train_loss for each in runs.run_id)
    assert ours == pytest.approx(2 * plain)
    found = engine.tune(ring(), GCN, trials=2, seeds=1, loss=doubled, **QUICK)
    run = engine.train(ring(), GCN, **found.attrs["options"])
    assert run.val_score == pytest.approx(found.val_score[0]) and "doubled" in run.config["loss"]
    with pytest.raises(OrreryError, match="only that program"):
        submit(NodeConfig.resolve({"dataset": "karate", "loss": doubled}))


def test_tuning_puts_the_least_error_first():
    found = engine.tune(ring(y=NUMBERS), GCN, trials=3, seeds=1, metric="mae", **QUICK)
    assert found.val_score.is_monotonic_increasing and found.val_score.nunique() == 3


def test_a_mistyped_option_stores_no_graph():
    for call in (engine.train, engine.sweep, engine.tune):
        with pytest.raises(OrreryError, match="Did you mean 'layers'"):
            call(ring(), "gcn", layres=2)
    assert not imported_names()


@pytest.mark.parametrize(
    ("y", "settings", "told"),
    [
        (None, {"metric": "mae"}, "has classes, which mae cannot score. Choose from: accuracy"),
        (NUMBERS, {"metric": "accuracy"}, "Choose from: mae, rmse"),
        (NUMBERS, {"class_weights": "balanced"}, "class_weights needs classes"),
        (NUMBERS, {"model": "legnn"}, "legnn needs one class"),
        (NUMBERS, {"consistency": 1}, "consistency = 1.0 needs one class"),
        (LABELS, {"model": "repulsion-gnn"}, "several labels a node"),
        (LABELS, {"cns_per_class": 1}, "cns_per_class = 1 needs one class"),
        (LABELS, {"model": "gcn", "label_edges": "signed"}, "label_edges = signed needs one class"),
    ],
)
def test_what_does_not_suit_the_target_is_refused(y, settings, told):
    with pytest.raises(OrreryError, match=told):
        NodeConfig.resolve({"dataset": dataset_name(ring(y=y)), **settings})


def test_a_form_leaves_it_behind_when_the_dataset_changes():
    config = NodeConfig.resolve({"metric": "macro_f1", "cns_per_class": 2, "class_weights": "balanced", "layers": 7})
    moved = config.changed(dataset=dataset_name(ring(y=NUMBERS)))
    assert moved.items() >= {"cns_per_class": 0, "class_weights": "none", "layers": 7}.items()
    assert moved["metric"] in ("mae", "rmse")
