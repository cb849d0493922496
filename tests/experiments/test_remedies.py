"""The search for a remedy."""

import json
import shlex
from dataclasses import replace

import pytest
from torch_geometric.nn import GCN

import engine
from engine import OrreryError
from engine.api.experiments import remedies
from engine.experiments import pool
from engine.experiments.remedies import candidates as listed
from engine.experiments.remedies.findings import Remedies, stage_of
from engine.figures.remedies import cures, remedy_command, remedy_sentence
from engine.models.own import offered
from engine.runs.detached import train_together
from engine.tasks.nodes.config import NodeConfig
from engine.tasks.nodes.task import NodeClassification
from tests.processes import orrery
from tests.visiting import press, visit, words

SICK = {"dataset": "csbm", "model": "gcn", "layers": 24, "hidden": 8, "epochs": 15}


@pytest.fixture
def quick(monkeypatch):
    """In this process, with few candidates and short runs."""
    monkeypatch.setattr(pool, "LocalPool", lambda *_: pool.InlinePool())
    monkeypatch.setattr(listed, "_BY_VERDICT", {})
    monkeypatch.setattr(listed, "_OTHERWISE", ("drop", "gcnii", "slower", "own-jump", "appnp"))
    monkeypatch.setitem(listed.REMEDIES, "appnp", listed.Remedy("APPNP", {"model": "appnp", "epochs": 15}))


@pytest.mark.parametrize("verdict", [*listed._BY_VERDICT, "underfitted"])
@pytest.mark.parametrize("model", ["gcn", "mlp", "mix-aw", "h2gcn"])
def test_candidates_keep_the_depth_and_the_data_and_change_something(model, verdict):
    sick = NodeConfig.resolve({"dataset": "texas", "model": model, "layers": 4, "seed": 3, "metric": "macro_f1"})
    found = listed.candidates(sick, 4, verdict)
    assert len({each.title for each in found}) == len({each.config for each in found}) > 0
    for _, config, keeps_layers in found:
        assert config != sick and config["layers"] == 4 and config.data_settings() == sick.data_settings()
        assert keeps_layers == (config["model"] == model)


def test_the_verdict_picks_the_candidates_and_every_remedy_is_reachable():
    sick = NodeConfig.resolve({"model": "gcn", "layers": 8})
    smoothed, squashed = ({c.title for c in listed.candidates(sick, 8, v)} for v in ("over-smoothed", "over-squashed"))
    assert {"PairNorm", "Collapsing nodes", "Mix(AD)"} <= smoothed and "A virtual node" in squashed - smoothed
    assert {name for names in (*listed._BY_VERDICT.values(), listed._OTHERWISE) for name in names} == set(
        listed.REMEDIES
    )


def test_it_cures_confirms_and_its_command_repeats_the_cure(quick):
    sick = engine.train(**SICK)
    told = json.loads(orrery("remedy", sick.run_id, "--json").stdout)
    found = engine.remedy(sick.run_id)
    assert [run["run_id"] for run in told["tried"]] == [run.run_id for run in found.tried]  # nothing was trained again
    assert told["best"]["run_id"] == found.best.run_id and told["helps"] and told["confirmed"]
    cured = found.best_with_own_layers
    assert cured.remedy.startswith("Initial residual") and cured.val_score > sick.val_score + 0.2
    assert all(run.remedy and run.config["layers"] == 24 for run in found.tried)
    assert (
        [run.config["seed"] for run in found.winner(True).seeds]
        == [0, 1, 2]
        == [r.config["seed"] for r in found.sick.seeds]
    )
    assert (
        sum(stage_of(run) == "final" for run in found.tried)
        == 3
        < sum(stage_of(run) == "screen" for run in found.tried)
    )
    command = next(
        line for line in orrery("remedy", sick.run_id).stdout.splitlines() if line.startswith("orrery train")
    )
    assert json.loads(orrery(*shlex.split(command)[1:], "--json").stdout)["test_score"] == cured.test_score

    app = visit("depth", run=sick.run_id)
    assert "Initial residual" in words(app.markdown) and command in [code.value for code in app.code]
    press(app, "Play it beside")
    assert app.query_params["beside"] in (cured.run_id, [cured.run_id])


def test_a_stopped_search_resumes_to_the_same_end_and_no_test_label_moves_it(quick, monkeypatch, tmp_path):
    def path_of(found):
        return [(run.remedy, stage_of(run), run.config, run.val_score) for run in found.tried]

    run_id, ticks = engine.train(**SICK).run_id, iter([False, True])
    stopped = remedies.search(run_id, 10, lambda _: next(ticks))
    assert len(stopped.tried) == 2 and "not yet confirmed" in remedy_sentence(stopped)
    resumed, load = engine.remedy(run_id), NodeClassification.load
    assert resumed.tried[:2] == stopped.tried and resumed.confirmed

    def falsified(*arguments):
        data = load(*arguments).clone()
        data.y[data.test_mask] = 0
        return data

    monkeypatch.setenv("ORRERY_HOME", str(tmp_path / "other"))
    monkeypatch.setattr(NodeClassification, "load", falsified)
    whole = engine.remedy(engine.train(**SICK).run_id)
    assert path_of(whole) == path_of(resumed) and whole.best.test_score != resumed.best.test_score


def test_a_trial_that_runs_out_of_time_is_the_run_with_fewer_epochs(quick, monkeypatch):
    monkeypatch.setattr(
        pool, "train_together", lambda configs, seconds: train_together(configs, seconds=seconds and 1e-9)
    )
    found = engine.remedy(engine.train(**SICK).run_id)
    assert {(run.status, run.epochs, run.config["epochs"]) for run in found.tried} == {("finished", 2, 2)}
    assert engine.train(**found.best.config).test_score == found.best.test_score
    assert found.cut_short and "cut some trials short" in remedy_sentence(found)

    monkeypatch.setattr(pool, "train_together", train_together)
    longer = engine.remedy(found.run.run_id)
    assert longer.confirmed and not longer.cut_short
    assert {run.epochs for each in longer.winners for run in each.seeds} == {15}


def test_the_best_of_all_does_not_depend_on_which_winner_was_confirmed_first():
    run = engine.train("karate", "gcn", epochs=1)

    def trial(model, stage, seed, score):
        config = NodeConfig({**run.config, "model": model, "seed": seed})
        return replace(run, config=config, remedy=model, remedy_trial={"stage": stage}, val_accuracy=score)

    own = [trial("gcn", stage, seed, 0.6) for seed, stage in enumerate(["final", "confirm", "confirm"])]
    found = Remedies(run, [*own, trial("sage", "final", 0, 0.9)], [])
    assert found.best.remedy == "sage" and found.best_with_own_layers.remedy == "gcn" and not found.confirmed


def test_past_its_deadline_it_trains_nothing_more(quick, monkeypatch):
    monkeypatch.setattr(remedies, "CLOSING_SECONDS", 600)
    assert len(engine.remedy(engine.train(**SICK).run_id, minutes=10).tried) == 0


def test_it_says_when_nothing_helps():
    run = engine.train("karate", "gcn", epochs=1)
    trial = replace(run, run_id="b", remedy="PairNorm", remedy_trial={"stage": "final"})
    for gain, helps in ((0.01, False), (0.03, True)):
        found = Remedies(replace(run, val_accuracy=0.5), [replace(trial, val_accuracy=0.5 + gain)], [])
        assert found.helps == bool(cures(found)) == helps != remedy_sentence(found).startswith("Nothing helps")


def test_a_users_model_gets_hooks_and_its_own_arguments_but_only_while_its_code_is_loaded(quick):
    sick = engine.train("karate", GCN, layers=16, hidden=8, epochs=10)
    found = engine.remedy(sick.run_id)
    assert {"Its argument jk", "Initial residual, weights near the identity"} <= {run.remedy for run in found.tried}
    assert found.gain(found.winner(keeping_layers=True)) > 0.1
    cured = found.best_with_own_layers
    assert eval(remedy_command(cured), {"engine": engine, "GCN": GCN}).config == cured.config
    other = engine.train("karate", GCN, layers=3, epochs=1)
    offered.OFFERED.clear()
    result = orrery("remedy", other.run_id, "--json")
    assert "is not loaded" in result.stderr and {run["remedy"] for run in json.loads(result.stdout)["tried"]} == {
        "APPNP"
    }


def test_what_cannot_be_remedied_is_refused(monkeypatch):
    captured = engine.examine(GCN(34, 4, 2, 2), engine.load_dataset("karate"), store=True)
    with pytest.raises(OrreryError, match=r"train it with engine\.train"):
        engine.remedy(captured.run_id)
    run_id = engine.train("karate", "gcn", epochs=1).run_id
    assert "minutes must be a number" in orrery("remedy", run_id, "--minutes", "soon").stderr
    monkeypatch.setenv("ORRERY_READ_ONLY", "1")
    for call in (lambda: engine.remedy(run_id), lambda: remedies.start_search(run_id, 1)):
        with pytest.raises(OrreryError, match="read-only"):
            call()
