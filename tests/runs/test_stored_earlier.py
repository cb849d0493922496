"""What an earlier Orrery stored still opens. Add an archive for each new format, and never rewrite one."""

import json
import shutil
from pathlib import Path

import pytest

import engine
from engine.api.meshes.correspondence import Matched
from engine.api.publishing.sharing import import_archive
from engine.api.runs import find_baseline, find_run, open_store
from engine.api.training.sweeps import list_sweeps, sweep_state
from engine.meshes.correspondence.matches import restore_matcher
from engine.meshes.correspondence.scores import match_test_meshes
from engine.tasks.nodes.config import NodeConfig


def open_into(home, path):
    if path.name.startswith("home"):
        shutil.unpack_archive(path, home)
    else:
        with path.open("rb") as file:
            import_archive(path.name, file)


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*-version-*.zip")), ids=lambda path: path.stem)
def test_every_stored_run_gives_its_recorded_score_again(path, home):
    open_into(home, path)
    runs = engine.list_runs()
    assert {run.kind for run in runs} == {"node-classification", "mesh-correspondence", "captured"}
    for run in runs:
        assert len(engine.get_history(run.run_id)) == run.epochs
        assert run.kind == "captured" or not run.settled or find_run(run.config).config == run.config
        if run.scores:
            opened = Matched.of(run)
            again = match_test_meshes(restore_matcher(run, opened.meshes), opened.meshes).scores()
            assert {name: again[name] for name in run.scores} == pytest.approx(run.scores, abs=0.03)
            assert run.scores == pytest.approx(opened.matches.scores())
        else:
            replay = engine.replay(run.run_id)
            is_right = replay.logits.argmax(dim=1) == replay.data.y
            assert is_right[replay.data.test_mask].float().mean().item() == pytest.approx(run.test_accuracy)
            assert all(engine.examine_run(run.run_id, epoch=epoch).layers for epoch in run.snapshots[:1])


@pytest.mark.parametrize("name", ["home-version-2.zip", "archive-version-1.zip"])
def test_a_graph_a_sweep_and_a_name_are_kept(name, home):
    open_into(home, Path(__file__).with_name(name))
    (sweep_id,), data = list_sweeps(), engine.load_dataset("club")
    assert sweep_state(sweep_id).complete and len(sweep_state(sweep_id).runs) == 12
    assert (data.node_ids[7], data.class_names, data.edge_weight.sum()) == ("007", ["Mr. Hi", "Officer"], 462)
    assert [(run.name, run.notes) for run in engine.list_runs() if run.name] == [("A named run", "With notes")]


def test_a_run_from_before_an_option_is_found_by_its_settings():
    config = NodeConfig.resolve({"dataset": "karate", "model": "uygcn"})
    with open_store() as store:
        store.add("a0", config, "finished")
        lacking = {name: x for name, x in config.items() if name not in ("rectify", "optimizer", "split_seed")}
        store.execute("UPDATE runs SET config = ?", (json.dumps(lacking),))
    assert find_run(config).run_id == "a0" and find_run(config.changed(rectify="after")) is None


def test_a_run_keeps_its_mlp_when_that_preset_is_tuned():
    config = NodeConfig.resolve({"dataset": "citeseer", "model": "gcn"})
    untuned = config.changed(model="mlp", hidden=64, lr=0.01, weight_decay=5e-4, dropout=0.5)
    with open_store() as store:
        store.add("a0", untuned, "finished")
        assert find_baseline(config).run_id == "a0"
        store.add("a1", config.changed(model="mlp"), "finished")
    assert find_baseline(config).run_id == "a1" and engine.get_run("a1").config != untuned


def test_a_stopped_run_a_watched_one_and_a_graphs_columns_are_kept(home):
    open_into(home, Path(__file__).with_name("home-with-last-epochs.zip"))
    watched, whole, stopped = engine.list_runs()
    resumed = engine.resume(stopped.run_id)
    losses = [[epoch.val_loss for epoch in engine.get_history(run.run_id)] for run in (resumed, whole)]
    assert resumed.provenance["after_epoch"] == 2 and losses[0] == pytest.approx(losses[1], rel=1e-3)
    assert engine.predict(whole.run_id, "reordered").equals(engine.predict(whole.run_id, "people"))
    assert watched.kept_epochs == [0, 1, 2] and all(
        engine.examine_run(watched.run_id, epoch=n).layers for n in range(3)
    )


def test_an_older_run_gives_its_model_and_trains_further(home):
    open_into(home, Path(__file__).with_name("home-version-2.zip"))
    run = next(run for run in engine.list_runs() if run.dataset == "club" and run.status == "finished")
    data = engine.load_dataset("club", split=run.config["split"], seed=run.config["seed"])
    is_right = engine.load_model(run.run_id)(data.x, data.edge_index).argmax(dim=1) == data.y
    assert is_right[data.test_mask].float().mean().item() == pytest.approx(run.test_accuracy)
    assert engine.resume(run.run_id, more=1).epochs == run.epochs + 1
