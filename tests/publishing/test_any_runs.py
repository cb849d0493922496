"""Watched runs, and errors that fall, in tables and figures."""

import io
import shutil
from statistics import mean, stdev

import pytest
import torch
from sklearn.metrics import average_precision_score, mean_absolute_error
from torch_geometric.data import Data
from torch_geometric.nn import GCN

import engine
from engine.api.publishing.sharing import Selection, import_archive, make_archive
from tests.processes import orrery
from tests.publishing.conftest import QUICK


def graph(y=None):
    karate = engine.load_dataset("karate")
    part, y = torch.arange(34) % 3, karate.y if y is None else y
    masks = {"train_mask": part == 0, "val_mask": part == 1, "test_mask": part == 2}
    return Data(x=karate.x, edge_index=karate.edge_index, y=y, **masks)


def watched(data, scores, outputs=2, layers=2, **options):
    with engine.watch(model := GCN(34, 4, layers, outputs), data, **options) as watcher:
        for score in scores:
            watcher.log(score)
    return watcher.finish(), model.eval()(data.x, data.edge_index).detach()


def test_an_error_is_watched_stored_and_passed_on(home):
    data = graph(torch.linspace(-40, 90, 34))
    run, outputs = watched(data, [30, 12.5, 85], 1, metric="mae", seed=7, dataset="House prices")
    assert (run.best_epoch, run.val_score, run.test_accuracy) == (2, 12.5, None)
    assert (run.config["seed"], run.data_name) == (7, "House prices")
    assert run.test_score == pytest.approx(mean_absolute_error(data.y[data.test_mask], outputs[data.test_mask]))
    archive = make_archive(Selection([run], []), with_graphs=True)
    shutil.rmtree(home)
    import_archive("runs.zip", io.BytesIO(archive))
    assert engine.get_run(run.run_id) == run and engine.examine_run(run.run_id).layers
    assert [epoch.val_score for epoch in engine.get_history(run.run_id)] == [30, 12.5, 85]
    with pytest.raises(engine.OrreryError, match="0 or more"):
        watched(data, [-1], 1, metric="mae")


def test_several_labels_are_watched():
    data = graph(torch.stack([torch.arange(34) % 2, torch.arange(34) // 17], dim=1))
    run, outputs = watched(data, [0.5], metric="average_precision")
    assert run.test_score == pytest.approx(average_precision_score(data.y[data.test_mask], outputs[data.test_mask]))


def test_there_is_no_test_score_on_nodes_that_the_loop_may_have_trained_on():
    del (data := graph()).train_mask, data.val_mask, data.test_mask
    run, _ = watched(data, [0.5])
    assert run.test_score is None and "test_mask" in run.warnings[0]


def test_the_lowest_error_is_bold_and_in_its_own_unit():
    data, errors = graph(torch.linspace(0, 9, 34)), {"Low": [1.25, 1.5, 2], "High": [3, 4, 6.5]}
    runs = [
        watched(data, [x], 1, name=name, metric="mae", seed=seed, dataset="prices")[0]
        for name, values in errors.items()
        for seed, x in enumerate(values)
    ]
    text = engine.table(runs, measure="val_score").markdown
    low, high = (f"{mean(values):.3f} ± {stdev(values):.3f}" for values in errors.values())
    assert f"| Low | **{low}** |" in text and f"| High | {high} |" in text and "%" not in text
    assert orrery("table", *(run.run_id for run in runs), "--measure", "val_score").stdout.strip() == text.strip()


def test_watched_and_trained_runs_are_grouped_by_their_settings():
    cells = [(layers, seed) for layers in (2, 3) for seed in range(2)]
    trained = [engine.train("karate", "gcn", layers=n, seed=seed, **QUICK) for n, seed in cells]
    mine = [watched(graph(), [0.5], layers=n, seed=seed, dataset="Karate")[0] for n, seed in cells]
    frame = engine.table(ids := [run.run_id for run in trained + mine]).frame
    assert (list(frame.index), list(frame)) == (["GCN", "GCN (yours)"], ["2 layers", "3 layers"])
    lines = engine.figure("depth", *ids).axes[0].lines
    for line, name, runs in zip(lines, frame.index, (trained, mine), strict=True):
        means = [100 * mean(run.test_score for run in pair) for pair in (runs[:2], runs[2:])]
        assert list(line.get_ydata()) == pytest.approx(means)
        assert frame.loc[name, "3 layers"].startswith(f"{means[1]:.1f} ±")
    assert "same settings and seed: 1 run" in engine.table([*ids, engine.train(**trained[0].config)]).caption


def test_unnamed_graphs_that_differ_are_not_averaged():
    runs = [watched(graph(y), [0.5])[0] for y in (torch.arange(34) % 2, torch.arange(34) // 17)]
    with pytest.raises(engine.OrreryError, match="different graphs"):
        engine.table(runs)


def test_a_watched_run_shares_a_column_with_runs_on_the_same_data():
    trained = engine.train(data := graph(), "gcn", **QUICK)
    run, _ = watched(data, [0.5], dataset=data, seed=0, name="Mine")
    assert run.data_name == trained.data_name
    assert engine.table([trained.run_id, run.run_id], across="dataset").frame.shape == (2, 1)
