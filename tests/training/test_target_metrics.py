"""The metrics of every kind of target, against scikit-learn."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics as sk
from torch_geometric.data import Data

from engine.errors import OrreryError
from engine.training.metrics import METRICS
from engine.training.records import Epoch, merit
from engine.training.scores import final_scores, majority_scores, require_scorable

RANKED = {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}
ERRORS = {"mae": sk.mean_absolute_error, "rmse": sk.root_mean_squared_error}


def outputs(columns):
    torch.manual_seed(0)
    return torch.randn(90, columns).round(decimals=1)  # with ties


def graph(y):
    part = torch.arange(len(y)) % 3
    names = list("abc") if y.dim() == 1 else ["target"] * y.shape[1]
    return Data(y=y, train_mask=part == 0, val_mask=part == 1, test_mask=part == 2, class_names=names)


@pytest.mark.parametrize("name", RANKED)
@pytest.mark.parametrize("classes", [2, 4])
def test_classes_are_ranked(name, classes):
    logits, y = outputs(classes), torch.randint(classes, (90,))
    chances = logits.double().softmax(dim=1)
    expected = [RANKED[name](y == label, chances[:, label]) for label in ([1] if classes == 2 else range(classes))]
    assert METRICS[name].score(logits, y) == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("name", RANKED)
def test_labels_are_ranked_without_the_missing_and_the_constant(name):
    logits, y = outputs(4), torch.randint(-1, 2, (90, 4))
    y[:, 3] = 0
    expected = [RANKED[name](y[y[:, i] >= 0, i], logits[y[:, i] >= 0, i]) for i in range(3)]
    assert METRICS[name].score(logits, y) == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("name", ERRORS)
def test_errors_leave_out_missing_targets_but_not_outputs(name):
    found, y = outputs(3), torch.randn(90, 3)
    assert METRICS[name].score(found, y) == pytest.approx(ERRORS[name](y, found), rel=1e-5)
    y[:40, 0] = y[:, 2] = math.nan
    expected = (ERRORS[name](y[40:, 0], found[40:, 0]) + ERRORS[name](y[:, 1], found[:, 1])) / 2
    assert METRICS[name].score(found, y) == pytest.approx(expected, rel=1e-5)
    found[50, 0] = math.nan
    assert math.isnan(METRICS[name].score(found, y))


@pytest.mark.parametrize(("name", "centre"), [("mae", 1.0), ("rmse", 3.0)])
def test_the_constant_guess_of_a_regression_reads_no_test_target(name, centre):
    data = graph(torch.tensor([1.0, 1, 50, 1, 9, 50])[:, None])
    assert majority_scores(name, data) == {"majority_score": pytest.approx(50 - centre)}
    assert final_scores(name, data.y + 2, data) == pytest.approx({"val_score": 2, "test_score": 2})


def test_a_metric_that_does_not_suit_the_target_is_refused():
    with pytest.raises(OrreryError, match="Choose from: mae, rmse"):
        require_scorable("accuracy", graph(torch.randn(9, 1)))
    with pytest.raises(OrreryError, match="agree on every label"):
        require_scorable("roc_auc", graph(torch.zeros(9, 2, dtype=torch.long)))


def test_an_epoch_keeps_its_metric_however_it_is_copied():
    epoch = Epoch.of(1, "roc_auc", {"loss": 1}, {"loss": 2, "accuracy": 0.5, "roc_auc": 0.9}, seconds=3)
    for copied in (epoch._replace(seconds=0), copy.copy(epoch), pickle.loads(pickle.dumps(epoch))):
        assert (copied.metric, copied.val_score, copied.val_accuracy) == ("roc_auc", 0.9, 0.5)
    number, train_loss, _, val_loss, val_accuracy, seconds = epoch
    assert (number, train_loss, val_loss, val_accuracy, seconds) == (1, 1, 2, 0.5, 3)
    assert pd.DataFrame([epoch]).loc[0, "val_loss"] == 2


@pytest.mark.parametrize(("metric", "best"), [("mae", 2), ("roc_auc", 3)])
def test_the_best_epoch_follows_the_direction(metric, best):
    scores = (math.nan, 0.2, 0.7, 0.2, 0.7)
    epochs = [Epoch.of(number, metric, {}, {metric: x}, 0) for number, x in enumerate(scores, start=1)]
    assert max(epochs, key=merit).epoch == best
