"""The microscope on regression and on several labels a node."""

import io

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score, mean_absolute_error

import engine
from engine.analysis.grouping import Grouping
from engine.analysis.statistics import describe
from engine.analysis.trajectories import trace
from engine.figures.depth.player import trajectory_panel
from engine.figures.exports import WRITERS, prediction_table
from engine.probe.diagnosis import diagnose
from engine.probe.forward_pass import ForwardPass
from engine.probe.information import RIDGE
from engine.probe.measures import measure


def graph(kind, unit=1.0):
    """Its targets are linear in its features, with a little noise."""
    data = engine.load_dataset("csbm")
    values = data.x[:, :3] + 0.1 * data.x.std() * torch.randn(1000, 3, generator=torch.Generator().manual_seed(0))
    data.y = unit * (values[:, :1] + 5) if kind == "regression" else (values > 0).long()
    data.class_names = ["price"] if kind == "regression" else ["a", "b", "c"]
    return data


def passed(data, outputs, metric, last=None):
    return ForwardPass.of_states(data, [data.x, data.x if last is None else last], outputs, metric=metric)


@pytest.mark.parametrize(
    ("kind", "metric", "score"),
    [("regression", "mae", mean_absolute_error), ("multilabel", "average_precision", average_precision_score)],
)
def test_the_probe_is_scikit_learns_ridge_in_the_runs_metric(kind, metric, score):
    data = graph(kind)
    x, y = data.x.double().numpy(), data.y.numpy()
    fitted = x[data.train_mask]
    ridge = Ridge(RIDGE * ((fitted - fitted.mean(axis=0)) ** 2).sum()).fit(fitted, y[data.train_mask])
    layer = measure(passed(data, None, metric)).layers[0]
    assert layer.probe_score == pytest.approx(score(y[data.val_mask], ridge.predict(x[data.val_mask])), rel=1e-4)
    assert layer.probe_accuracy is None and layer.class_separation is None


@pytest.mark.parametrize("unit", [1e-3, 1e4])
@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_a_regression_is_judged_by_its_error_in_any_unit(unit, metric):
    data = graph("regression", unit)
    good, constant = unit * (data.x[:, :1] + 5), data.y.mean().expand(1000, 1)
    found = diagnose(measure(passed(data, good, metric)))
    error = (good - data.y)[data.val_mask].abs()
    expected = error.mean() if metric == "mae" else error.square().mean().sqrt()
    assert found.verdict == "healthy" and f"is {expected:.4g}" in found.sentence and "%" not in found.sentence
    for bad in (constant, -good):
        assert diagnose(measure(passed(data, bad, metric))).verdict == "underfitted"
    assert diagnose(measure(passed(data, constant, metric, torch.ones_like(data.x)))).verdict == "over-smoothed"


def test_several_labels_are_judged_by_their_ranking_though_some_are_missing():
    data = graph("multilabel")
    data.y[::7, 0] = data.y[::11] = -1
    verdicts = [
        diagnose(measure(passed(data, x, "average_precision"))).verdict for x in (data.x[:, :3], -data.x[:, :3])
    ]
    assert verdicts == ["healthy", "underfitted"]


def test_each_node_lies_in_the_range_that_its_legend_names():
    data = graph("regression", 1000)
    data.y[:10] = torch.nan
    unknown, *groups = trajectory_panel("", trace(passed(data, None, "mae")))["groups"]
    assert (unknown["name"], unknown["points"], len(groups)) == ("No label", list(range(10)), 6)
    for group in groups[1:-1]:
        name, low, _, high = group["name"].split()
        values = data.y[group["points"]]
        assert name == "price" and float(low) <= values.min() and values.max() < float(high) and len(values) > 120
    assert describe(data).class_counts.sum() == 990


def test_labels_are_grouped_by_their_sets_or_if_those_are_many_by_their_number():
    y = np.array([[1, 0], [1, 0], [1, 0], [1, 1], [1, 1], [0, 0], [-1, -1]])
    few = Grouping.of(y, ["a", "b"])
    assert few.names[:3] == ["a", "a + b", "None of the labels"] and few.groups(y).tolist() == [0, 0, 0, 1, 1, 2, -1]
    assert few.errors(y, np.ones_like(y))[1].tolist() == [1, 1, 1, 0, 0, 2, -1]
    y = np.random.RandomState(0).randint(2, size=(500, 40))
    many = Grouping.of(y, [str(label) for label in range(40)])
    sizes = y.sum(axis=1)[many.groups(y) == 0]
    assert many.names[0] == f"{sizes.min()} to {sizes.max()} labels"


@pytest.mark.parametrize("values", [[2.0] * 9, [np.nan] * 3, [0.0] * 99 + list(range(1, 9)), [0.0, 1.0]])
def test_a_target_with_few_values_still_has_groups(values):
    grouping = Grouping.of(y := np.array(values, np.float32)[:, None], ["t"])
    assert grouping.groups(y).max() < len(grouping.names) == len(set(grouping.names))
    assert grouping.errors(y, y)[1].max() <= 0


def test_predictions_are_values_or_each_labels_probability():
    data, outputs = graph("regression"), torch.randn(1000, 3)
    table = prediction_table(data, outputs[:, :1])
    assert list(table) == ["id", "label", "split", "predicted"] and np.allclose(table.predicted, outputs[:, 0])
    assert np.array_equal(np.load(io.BytesIO(WRITERS["npz"](table, data)))["label"], data.y[:, 0])
    (data := graph("multilabel")).y[0, 1] = -1
    table = prediction_table(data, outputs)
    assert np.allclose(table["p(b)"], 1 / (1 + np.exp(-outputs[:, 1].numpy()))) and np.isnan(table["label(b)"][0])
    arrays = np.load(io.BytesIO(WRITERS["npz"](table, data)))
    assert arrays["class_names"].tolist() == ["a", "b", "c"] and arrays["labels"].shape == (1000, 3)
    assert all(write(table, data) for write in WRITERS.values())
