"""Each metric against scikit-learn, and the run's metric at work."""

import json
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import engine
from engine import Epoch
from engine.api.runs import baseline_config
from engine.errors import OrreryError
from engine.tasks.nodes.config import NodeConfig
from engine.training.metrics import METRICS
from tests.processes import orrery


@st.composite
def predictions(draw):
    """Coarse logits tie often. With `absent`, the last class has no node but may be predicted."""
    torch.manual_seed(draw(st.integers(0, 2**20)))
    classes, size, absent = draw(st.integers(2, 5)), draw(st.sampled_from([6, 40, 500])), draw(st.booleans())
    labels = torch.arange(size) % classes if draw(st.booleans()) else torch.randint(classes, (size,))
    labels[:2] = torch.arange(2)
    logits = torch.randn(size, classes + absent) * draw(st.sampled_from([0, 1, 30]))
    return (logits.round() if draw(st.booleans()) else logits), labels


@given(predictions())
def test_accuracy_and_macro_f1_are_scikit_learns(case):
    logits, labels = case
    assert METRICS["accuracy"].score(logits, labels) == accuracy_score(labels, logits.argmax(1))
    expected = f1_score(labels, logits.argmax(1), average="macro")
    assert METRICS["macro_f1"].score(logits, labels) == pytest.approx(expected, abs=1e-12)


@given(predictions())
def test_roc_auc_is_scikit_learns(case):
    logits, labels = case
    chances, present = logits.double().softmax(1), labels.unique()
    if logits.shape[1] == 2:
        expected = roc_auc_score(labels, chances[:, 1])
    elif len(present) == logits.shape[1]:
        expected = roc_auc_score(labels, chances, multi_class="ovr")
    else:  # an absent class has no area, and scikit-learn averages those of the columns that it is given
        expected = roc_auc_score(labels[:, None] == present, chances[:, present], average="macro")
    assert METRICS["roc_auc"].score(logits, labels) == pytest.approx(expected, abs=1e-12)


@pytest.fixture
def uneven():
    """One node in ten is of the second class, and the features only hint at it."""
    data = engine.load_dataset("csbm")
    data.y, data.class_names = ((data.y == 0) & (torch.arange(1000) % 5 < 2)).long(), None
    data.train_mask = data.val_mask = data.test_mask = None
    return engine.import_graph(data, "uneven").name


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        ("roc_auc", lambda labels, logits: roc_auc_score(labels, logits.double().softmax(1)[:, 1])),
        ("macro_f1", lambda labels, logits: f1_score(labels, logits.argmax(1), average="macro")),
    ],
)
def test_the_metric_chooses_the_epoch_and_accuracies_stay_accuracies(uneven, metric, oracle):
    run = engine.train(uneven, "gcn", metric=metric, epochs=60, patience=0)
    history, replay = engine.get_history(run.run_id), engine.replay(run.run_id)
    by_score = max(history, key=lambda epoch: (epoch.val_score, -epoch.val_loss))
    by_accuracy = max(history, key=lambda epoch: (epoch.val_accuracy, -epoch.val_loss))
    assert run.best_epoch == by_score.epoch != by_accuracy.epoch and run.val_score == pytest.approx(by_score.val_score)
    labels, logits = replay.data.y[replay.data.test_mask], replay.logits[replay.data.test_mask]
    assert run.test_score == pytest.approx(oracle(labels, logits)) and getattr(run, run.measure) == run.test_score
    assert run.test_accuracy == accuracy_score(labels, logits.argmax(1))
    assert run.majority_score == pytest.approx(oracle(labels, torch.tensor([[1.0, 0]]).expand_as(logits)))


def test_a_dataset_names_its_metric_and_the_baseline_shares_the_runs():
    assert NodeConfig.resolve({"dataset": "coco-sp"})["metric"] == "macro_f1"
    assert NodeConfig.resolve({"dataset": "coco-sp"}).changed(dataset="cora")["metric"] == "accuracy"
    assert baseline_config(NodeConfig.resolve({"metric": "roc_auc"}))["metric"] == "roc_auc"


def test_commands_name_the_metric(uneven):
    flags = ("--dataset", uneven, "--model", "gcn", "--epochs", 5, "--metric", "roc_auc")
    told = json.loads(orrery("train", *flags, "--json").stdout)
    assert told["metric"] == "roc_auc" and told["test_score"] != told["test_accuracy"]
    assert f"{told['test_score']:.1%} ROC-AUC (majority class 50.0%" in orrery("train", *flags).stdout
    assert "ROC-AUC" in orrery("runs").stdout and "Test ROC-AUC" in orrery("sweep", *flags, "--workers", 1).stdout
    tuned = json.loads(orrery("tune", *flags, "--trials", 3, "--seeds", 1, "--json").stdout)
    again = engine.train(**tuned["config"])
    assert (tuned["val_score"], tuned["val_accuracy"]) == pytest.approx((again.val_score, again.val_accuracy), abs=1e-4)


def test_roc_auc_is_refused_where_there_is_nothing_to_rank():
    data = engine.load_dataset("karate")
    data.val_mask &= data.y == 0
    engine.import_graph(data, "lopsided")
    with pytest.raises(OrreryError, match="validation nodes are all of one"):
        engine.train("lopsided", "gcn", metric="roc_auc")
    assert engine.list_runs() == []


def test_an_epoch_still_unpacks_into_six_and_keeps_its_scores_in_a_pickle():
    epoch = pickle.loads(pickle.dumps(Epoch(1, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)))
    assert (tuple(epoch), epoch.train_score, epoch.val_score) == ((1, 0.1, 0.2, 0.3, 0.4, 0.5), 0.6, 0.7)
    assert Epoch(**epoch._asdict()).val_score == epoch._replace(seconds=0).val_score == 0.7
