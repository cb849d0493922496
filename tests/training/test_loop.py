import pytest
import torch
from torch.testing import assert_close

from engine.data.loading import load
from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.training import fit
from engine.training.scores import majority_score
from tests.gpu_checks import trainer_of
from tests.graphs import PRINTED, VARIANTS, network_on, random_data, variant_name

every_form = pytest.mark.parametrize("settings", VARIANTS + PRINTED, ids=variant_name)


def small(**settings):
    return NodeConfig.resolve({"layers": 2, "hidden": 16, "epochs": 4, "device": "cpu"} | settings)


def curves(result):
    return [epoch[:-1] for epoch in result.history]


@every_form
def test_shuffling_validation_and_test_labels_changes_no_logit(settings):
    data = random_data()
    shuffled, unseen = data.clone(), (~data.train_mask).nonzero().flatten()
    shuffled.y[unseen] = data.y[unseen[torch.randperm(len(unseen))]]
    assert not shuffled.y.equal(data.y)
    logits = []
    for graph in (data, shuffled):
        trainer = trainer_of(network_on(graph, **settings), graph)
        for _ in range(3):
            trainer.launch()
        logits.append(trainer.model.eval()())
    assert logits[0].equal(logits[1])


@every_form
def test_a_seed_repeats_exactly(settings):
    data = random_data(1500, density=0.004)  # large enough for the kernels to use several threads
    first, again, other = (fit(small(**settings, seed=seed), data) for seed in (3, 3, 4))
    assert curves(first) == curves(again) != curves(other)
    assert_close(first.network.state_dict(), again.network.state_dict(), rtol=0, atol=0)


def test_training_leaves_the_callers_generator_alone():
    data = random_data()
    state = torch.get_rng_state()
    fit(small(), data)
    assert torch.get_rng_state().equal(state)


def test_it_stops_early_and_keeps_the_best_weights():
    data = random_data(90)
    result = fit(small(model="gcn", epochs=500, patience=7, lr=0.1), data)
    assert len(result.history) == result.best.epoch + 7 < 500
    assert result.best.val_accuracy == max(epoch.val_accuracy for epoch in result.history)
    logits = result.network(data.x, data.edge_index)
    loss = torch.nn.functional.cross_entropy(logits[data.val_mask], data.y[data.val_mask])
    assert loss.item() == pytest.approx(result.best.val_loss)
    assert result.scores["test_accuracy"] == (logits.argmax(1) == data.y)[data.test_mask].double().mean()


def test_a_patience_of_zero_never_stops():
    assert len(fit(small(model="mlp", epochs=80, patience=0), random_data()).history) == 80


def test_the_majority_class_counts_validation_labels_and_no_test_label():
    data = random_data(9)
    data.y = torch.tensor([0, 1, 2, 1, 1, 0, 0, 0, 1])
    data.train_mask, data.val_mask, data.test_mask = (torch.tensor([0, 0, 0, 1, 1, 2, 2, 2, 2]) == n for n in range(3))
    assert majority_score("accuracy", data) == 0.25


@pytest.mark.parametrize("model", sorted({settings["model"] for settings in VARIANTS}))
def test_each_preset_learns_the_default_dataset(model):
    config = NodeConfig.resolve({"model": model})
    assert fit(config, load(config), lambda epoch: epoch.val_accuracy > 0.93).scores["val_accuracy"] > 0.93


def test_consistency_adds_the_gradient_of_its_loss():
    data, gradients = random_data(dtype=torch.float64), []
    for consistency in (0, 3):
        network = network_on(data, model="gcn", dropout=0, consistency=consistency)
        trainer_of(network, data).epoch()
        gradients.append(network.encoder.grad)
    network = network_on(data, model="gcn", dropout=0)
    chances = network().softmax(dim=1)
    sharpened, ranked = chances.detach() ** 2, chances.detach().sort(dim=1).values
    distances = (chances - sharpened / sharpened.sum(dim=1, keepdim=True)).square().sum(dim=1)
    (3 * (ranked[:, -1] - ranked[:, -2]) @ distances / len(distances)).backward()
    assert_close(gradients[1] - gradients[0], network.encoder.grad, rtol=1e-6, atol=1e-12)
