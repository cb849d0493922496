"""Grids, and sweeps in real processes: resumed, stopped, and with workers killed."""

import json
import os
import signal
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import networkx as nx
import psutil
import pytest
from scipy import stats

import engine
from engine.api.data.graphs import rename_graph
from engine.api.runs import open_store
from engine.api.training.queue import serving_queue, submit
from engine.api.training.sweeps import create_sweep, list_sweeps, run_sweep, start_sweep, stop_sweep, sweep_state
from engine.errors import OrreryError
from engine.experiments import extras
from engine.experiments.comparison import QUANTITIES, differences
from engine.experiments.estimates import estimate_seconds
from engine.experiments.grid import make_grid
from engine.experiments.ray_address import check_ray
from engine.experiments.statistics import summarise
from engine.figures.sweeps.comparison import sweep_figure
from engine.figures.tables import table_csv, table_latex, table_markdown
from engine.runs.detached import store_outcome, train_detached
from tests.conftest import ROOT
from tests.processes import ORRERY, free_port, orrery, orrery_process, wait_for

SLOW = ("--dataset", "karate", "--model", "gcn", "--epochs", "300", "--patience", "0", "--seeds", "6", "--json")
# Python runs this as it starts. It notes and blocks whatever is aimed beyond this machine.
WATCHMAN = """import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        address = arguments if event == "socket.getaddrinfo" else arguments[1]
        host = address[0] if type(address) is tuple else None
        if host not in (None, "localhost", "127.0.0.1", "::1"):
            with open(os.path.join(os.path.dirname(__file__), "outside"), "a") as notes:
                print(host, file=notes)
            raise OSError("blocked")
sys.addaudithook(watch)
"""


def test_an_option_that_a_model_lacks_does_not_multiply_its_runs():
    grid = make_grid({"seed": range(2), "model": "GCN, mlp,gcn", "cns_per_class": "0,2", "label_masking": "off"})
    runs = [(config["seed"], config["model"], config.get("cns_per_class")) for config in grid.configs]
    assert runs == [(seed, *cell) for seed in (0, 1) for cell in (("gcn", 0), ("gcn", 2), ("mlp", None))]
    assert grid.varied == ["model", "cns_per_class"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--layers ,", "empty, because layers has no value"),
        ("--seeds 0", "seeds must be from 1"),
        ("--seeds 9000 --layers 2,4", "18,000 runs, and the limit is 10,000"),
        ("--model gcn,mlp --alpha 0,1", "No run of this grid uses alpha"),
        ("--layers 2,many", "layers must be a whole number"),
        ("--seeds 2 --seed 4", "not both"),
        ("--ray 127.0.0.1:{port}", "Cannot reach Ray at"),
        ("--ray somewhere", "HOST:PORT"),
    ],
)
def test_bad_input(arguments, message):
    result = orrery("sweep", *arguments.format(port=free_port()).split())
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr
    assert engine.list_runs() == []


def test_a_sweep_whose_every_run_fails_is_an_error():
    result = orrery("sweep", "--dataset", "karate", "--cns-per-class", 1000, "--cn-source", "picked", "--json")
    assert (result.returncode, result.stdout) == (2, "") and "Every run failed. The first: Picking" in result.stderr


def test_nothing_starts_on_a_graph_without_labels():
    engine.import_graph(nx.path_graph(5), "bare")
    for command in ("sweep", "tune"):
        result = orrery(command, "--dataset", "bare")
        assert result.returncode == 2 and "Training needs labelled nodes" in result.stderr
    assert engine.list_runs() == [] and list_sweeps() == {}


def test_a_port_that_is_not_rays_is_refused():
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(OrreryError, match="not Ray's own port"):
            check_ray(f"127.0.0.1:{server.server_port}")


def test_the_sweep_of_a_renamed_graph_outlives_one_on_its_old_name():
    def sweep_on_mine():
        engine.import_graph(engine.load_dataset("karate"), "mine")
        grid = make_grid({"dataset": "karate,mine", "model": "gcn"})
        return create_sweep(grid.title, grid.configs, grid.varied)

    first = sweep_on_mine()
    rename_graph("mine", "old")
    second, title = sweep_on_mine(), "dataset karate, {}; model gcn; 1 seed"
    assert list_sweeps() == {first: title.format("old"), second: title.format("mine")}


def test_an_interactive_run_does_not_wait_behind_a_sweep():
    endless = make_grid({"dataset": "karate", "seed": range(9), "epochs": [100_000], "patience": [0]})
    start_sweep(sweep_id := create_sweep("Endless", endless.configs, []))
    try:
        with serving_queue():
            run_id = submit(endless.configs[0].changed(epochs=2))
            wait_for(lambda: engine.get_run(run_id).status == "finished")
        assert sweep_state(sweep_id).running and sweep_state(sweep_id).runs == []
    finally:
        stop_sweep(sweep_id)
        wait_for(lambda: not sweep_state(sweep_id).running)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    with pytest.raises(OrreryError, match=r"pip install 'graph-orrery\[ray\]'"):
        check_ray("local")


def test_a_sweep_outlives_failed_runs_reuses_stored_ones_and_agrees_with_train():
    alone = engine.train("karate", "gcn", epochs=5, cns_per_class=1, cn_source="picked")
    fixed = {"dataset": "karate", "model": "gcn", "epochs": [5], "cn_source": "picked"}
    grid = make_grid({"seed": range(2), "cns_per_class": "1000,1", **fixed})
    run_sweep(sweep_id := create_sweep("A", grid.configs, grid.varied), workers=1)
    runs = sweep_state(sweep_id).runs
    assert [run.status for run in runs] == ["failed", "finished"] * 2 and "leaves no training node" in runs[0].reason
    assert runs[1] == alone and len(engine.list_runs()) == 4
    again = engine.train(**runs[3].config)
    assert engine.replay(runs[3].run_id).logits.allclose(engine.replay(again.run_id).logits, atol=1e-5)
    assert len(engine.get_history(runs[3].run_id)) == 5


def workers_of(driver, word):
    found = []
    for child in psutil.Process(driver.pid).children(recursive=True):
        try:
            found += [child] * (word in " ".join(child.cmdline()))
        except psutil.Error:
            continue
    return found


def test_ctrl_c_loses_no_finished_run_and_a_killed_worker_loses_none_at_all():
    command = [*ORRERY, "sweep", *SLOW, "--workers", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as driver:
        wait_for(engine.list_runs)
        (worker,) = workers_of(driver, "LokyProcess")
        os.killpg(driver.pid, signal.SIGINT)
        first = [run["run_id"] for run in json.loads(driver.communicate()[0])["runs"]]
    assert driver.returncode == 130 and 0 < len(first) < 6 and not worker.is_running()

    with subprocess.Popen(command, stdout=subprocess.PIPE) as driver:
        wait_for(lambda: len(engine.list_runs()) > len(first))
        workers_of(driver, "LokyProcess")[0].kill()
        runs = json.loads(driver.communicate()[0])["runs"]
    assert [run["status"] for run in runs] == ["finished"] * 6 and len(engine.list_runs()) == 6
    assert [run["run_id"] for run in runs[: len(first)]] == first


def test_a_local_ray_survives_a_killed_worker_and_asks_nothing_of_other_machines(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCHMAN)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(tmp_path)])}
    command = [*ORRERY, "sweep", *SLOW, "--workers", "1", "--ray", "local"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as driver:
        wait_for(engine.list_runs)
        wait_for(lambda: workers_of(driver, "ray::_train"))[0].kill()
        runs = json.loads(driver.communicate()[0])["runs"]
    assert [run["status"] for run in runs] == ["finished"] * 6 and len(engine.list_runs()) == 6
    assert not (tmp_path / "outside").exists()
    assert runs[5]["test_accuracy"] == engine.train(**runs[5]["config"]).test_accuracy


CLUSTER = """import sys
from engine.experiments.ray_pool import on_loopback_alone
with on_loopback_alone():
    import ray
    print(ray.init("local", num_cpus=1, include_dashboard=False).address_info["gcs_address"], flush=True)
sys.stdin.read()
"""


def test_a_users_own_cluster_needs_none_of_the_drivers_files(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    engine.import_graph(engine.load_dataset("karate"), "mine")
    elsewhere = os.environ | {"ORRERY_HOME": str(tmp_path / "elsewhere")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], env=elsewhere, **pipes) as cluster:
        flags = (
            "--dataset",
            "mine",
            "--backend",
            "reference",
            "--model",
            f"mix-ad,{ROOT / 'assets' / 'examples' / 'residual_sage.py'}:ResidualSAGE",
            "--epochs",
            3,
            "--ray",
            cluster.stdout.readline().strip(),
            "--json",
        )
        result = orrery_process("sweep", *flags, env=os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"})
    assert [run["status"] for run in json.loads(result.stdout)["runs"]] == ["finished"] * 2, result.stderr
    assert not list((tmp_path / "elsewhere").rglob("*.npz")) and not list((tmp_path / "elsewhere").rglob("*.db"))


@pytest.fixture
def swept():
    grid = make_grid({"seed": range(4), "dataset": "csbm", "model": "gcn,mlp", "cns_per_class": "0,1", "epochs": [3]})
    with open_store() as store:
        return grid, [store.get(store_outcome(store, config, train_detached(config))) for config in grid.configs]


def test_intervals_and_paired_differences_are_scipys(swept):
    grid, runs = swept
    gcn, _, mlp = ([100 * run.test_accuracy for run in runs[cell::3]] for cell in range(3))
    found = differences(runs[::-1], grid.varied, "model", "mlp", QUANTITIES["test_accuracy"])
    for ours, test in ((summarise(gcn), stats.ttest_1samp(gcn, 0)), (found["gcn", 0], stats.ttest_rel(gcn, mlp))):
        assert (ours.mean - ours.margin, ours.mean + ours.margin) == pytest.approx(test.confidence_interval())
    assert set(found) == {("gcn", 0), ("gcn", 1)}
    turned = differences(runs, grid.varied, "model", "gcn", QUANTITIES["test_accuracy"])
    assert turned["mlp", 1].mean == pytest.approx(-found["gcn", 1].mean) and len(turned) == 2

    band, line, points, _, flat, _ = sweep_figure(runs, grid.varied, "cns_per_class", "test_accuracy").data
    assert (band.y[-1], band.y[0]) == pytest.approx([stats.tmean(gcn) + sign * stats.tstd(gcn) for sign in (-1, 1)])
    assert (line.name, flat.name, flat.y[0]) == ("GCN", "MLP", flat.y[1])
    assert [100 * engine.get_run(run_id).test_accuracy for run_id in points.customdata] == list(points.y)


def test_the_time_left_follows_the_most_similar_runs():
    gcn, deep, mlp, _ = make_grid({"model": "gcn,mlp", "layers": "2,7"}).configs
    known = [(gcn, 2.0), (mlp, 0.5)]
    assert estimate_seconds([gcn, gcn, mlp], known) == pytest.approx(4.5)
    assert estimate_seconds([deep], known) == pytest.approx(4) and estimate_seconds([gcn], []) is None


def test_text_stays_text_in_each_export():
    rows = [{"Name": "=a|b_c&[d]", "Test, %": "−1.0 ± 2"}]
    assert table_csv(rows).decode("utf-8-sig").splitlines()[1] == '"\'=a|b_c&[d]","−1.0 ± 2"'
    assert table_markdown(rows).splitlines()[2] == r"| =a\|b\_c\&\[d\] | −1.0 ± 2 |"
    assert table_latex(rows).splitlines()[2:5:2] == [r"Name & Test, \% \\", r"=a$|$b\_c\&{[}d] & $-$1.0 $\pm$ 2 \\"]
