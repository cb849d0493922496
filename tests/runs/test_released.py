"""A store and an archive that version 0.2.0 wrote give all that they gave in that version.

released-0.2.0.zip has a run of each model, of meshes, of a captured model and of a sweep. Beside the store and the
archive, it holds what that version said of them: each run's JSON and curves, and its replayed states.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import engine
from engine.api.meshes.correspondence import Matched
from engine.api.publishing.sharing import import_archive
from engine.api.training.sweeps import create_sweep, list_sweeps, sweep_state
from engine.experiments.grid import make_grid


@pytest.fixture(params=["store", "archive"])
def released(request, tmp_path, home):
    shutil.unpack_archive(Path(__file__).with_name("released-0.2.0.zip"), folder := tmp_path / "released")
    if request.param == "store":
        (folder / "home").rename(home)
    else:
        with (folder / "archive.zip").open("rb") as file:
            import_archive("archive.zip", file)
    return folder


def test_each_run_keeps_every_key_score_and_curve(released):
    told = json.loads((released / "told.json").read_bytes())
    assert {run.run_id for run in engine.list_runs()} == {then["run_id"] for then in told["runs"]}
    for then in told["runs"]:
        now = json.loads(json.dumps(engine.get_run(then["run_id"]).as_dict()))
        assert now.pop("config").items() >= then.pop("config").items()
        assert now["seconds_per_epoch"] == pytest.approx(then.pop("seconds_per_epoch"))
        assert {key: now[key] for key in then} == then
        assert list(map(list, engine.get_history(then["run_id"]))) == told["histories"][then["run_id"]]


def test_each_run_replays_the_same_states(released):
    found = {}
    for run in engine.list_runs():
        if run.scores:
            opened = Matched.of(run)
            found[f"{run.run_id}/channel"] = opened.channel(opened.meshes.split[2][0], 1)
        else:
            replay = engine.replay(run.run_id)
            found |= {f"{run.run_id}/{key}": x for key, x in [("logits", replay.logits), *enumerate(replay.states)]}
    with np.load(released / "states.npz") as then:
        assert set(found) == set(then)
        for key, states in found.items():  # another processor rounds otherwise
            np.testing.assert_allclose(states, then[key], rtol=1e-4, atol=1e-5, err_msg=key)


def test_the_same_sweep_is_still_the_same_sweep(released):
    (sweep_id,) = list_sweeps()
    grid = make_grid({"dataset": "karate", "model": "gcn", "hidden": "4", "epochs": "3", "layers": "2,3"})
    assert create_sweep(grid.title, grid.configs, grid.varied) == sweep_id and sweep_state(sweep_id).complete


def test_a_captured_run_still_gets_a_verdict(released):
    (run,) = (run for run in engine.list_runs() if run.kind == "captured")
    found = engine.examine_run(run.run_id)
    assert len(found.layers) == run.depth + 1 and found.diagnosis.sentence.lower().startswith(found.diagnosis.verdict)
