"""Papers, Sandbox, Spectra and Squashing, without a browser."""

import json

import pytest

import engine
from engine.api.runs import open_store
from engine.api.training.sweeps import sweep_state
from engine.api.views.sandbox import WORLDS, simulate_mix
from engine.experiments.papers.catalogue import study
from engine.runs.detached import Outcome, store_outcome, train_detached
from engine.runs.sweeps import add_sweep
from engine.tasks.nodes.config import NodeConfig
from pages.widgets.papers import running
from tests.visiting import choose, visit, words

OWN = {"results": running.OWN_TAB}


def mlp_on_texas():
    return next(cell for cell in study("table-2").cells if (cell.row, cell.column) == ("MLP", "Texas"))


def test_papers_runs_the_chosen_cell_alone(monkeypatch):
    monkeypatch.setattr("engine.api.training.sweeps.fetch_to_train", lambda *_: None)
    monkeypatch.setattr(running, "start_sweep", (started := []).append)
    choose(app := visit("papers"), "Cell", "MLP · Texas")
    app.button(key="table-2-cell").click().run()
    (sweep_id,) = started
    assert sweep_state(sweep_id).sweep.configs == mlp_on_texas().configs
    assert app.code[0].value.startswith("orrery sweep --seed 10,11,12,13,14,15,16,17,18,19 --dataset texas --model mlp")


def test_papers_has_the_run_that_ends_while_its_page_is_drawn(monkeypatch):
    config = mlp_on_texas().configs[0]
    outcome = train_detached(NodeConfig.resolve({"dataset": "karate", "model": "mlp", "epochs": 1}))
    with open_store() as store:
        sweep_id = add_sweep(store, "One", [config], [])

    def ending_now(wanted):
        if not engine.list_runs():
            with open_store() as store:
                store_outcome(store, config, outcome)
        return sweep_state(wanted)

    monkeypatch.setattr(running, "sweep_state", ending_now)
    app = visit("papers", OWN, sweep=sweep_id)
    assert not app.get("progress") and any("1 run<" in each.proto.body for each in app.get("html"))


@pytest.mark.parametrize(
    ("view", "step", "usual"),
    [({"tab": "flock"}, "flock-step", 0.5), ({"velocity": "downhill", "steps": "10"}, "step", 1.0)],
)
def test_the_sandbox_opens_within_its_stability_limit_and_warns_past_it(view, step, usual, benchmark_files):
    app = visit("sandbox", view, dataset="texas")
    assert not app.warning and app.slider(key=f"view.{step}").value < usual
    choose(app, "Step h", usual)
    assert "past the stability limit" in words(app.warning)


def test_a_mix_with_the_wave_opens_where_its_fronts_show_and_says_why_they_fade():
    app = visit("sandbox", {"tab": "mix", "at-0": "wave", "at-1": "diffusion"})
    world, alpha = WORLDS["ring"](), app.slider(key="view.alpha").value
    early = simulate_mix(world, "rotating", 0.2, 1.0, 50, ("diffusion", "wave"), alpha)[1].values[-1]
    assert early[world.start] < 0.7 * early.max() and "damps the wave" in words(app.caption)
    titles = [json.loads(chart.proto.spec)["layout"]["title"]["text"] for chart in app.get("plotly_chart")[:3]]
    assert titles == ["Wave alone", "Mix(DW), α = 0.02", "Diffusion alone"]


def test_a_failed_run_of_a_sweep_gives_its_reason():
    config = NodeConfig.resolve({"dataset": "karate", "model": "mlp"})
    with open_store() as store:
        add_sweep(store, "One", [config], [])
        store_outcome(store, config, Outcome("failed", "Net needs width. Give a value."))
    assert "failed. Net needs width. Give a value." in words(visit("compare").warning)


def test_a_link_to_a_node_that_the_graph_lacks_still_has_its_section():
    app = visit("squashing", {"node": "99"}, dataset="karate")
    assert "no node '99'" in words(app.error) and "node 0 hears" in words(app.subheader)


def test_spectra_says_that_a_vector_lies_on_the_cns(benchmark_files):
    assert "wholly on the CNs" in words(visit("spectra", {"cns": "2", "rank": "1"}, dataset="texas").caption)
