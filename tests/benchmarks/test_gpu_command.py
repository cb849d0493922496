"""`python -m benchmarks.gpu`, rehearsed on the CPU."""

import os
import subprocess
import sys

from benchmarks.gpu import targets
from benchmarks.gpu.jobs import Job, run_jobs
from benchmarks.gpu.timings import Plan, Timed

JOBS = "tests.benchmarks.jobs"
NOT_ON_A_BARE_MACHINE = [
    *("scipy", "numba", "sklearn", "pandas", "pytest", "hypothesis", "streamlit", "playwright"),
    *("typer", "rich", "pooch", "platformdirs", "plotly", "loky"),
]


def test_it_checks_and_times_with_only_pytorch_pyg_and_triton(tmp_path):
    """Without the kernels' check at the start, which takes long in the interpreter and has its own test."""
    start = (
        "import sys, types; sys.modules['engine.backends.triton.self_check'] = types.SimpleNamespace(check_kernels=id)"
    )
    (tmp_path / "sitecustomize.py").write_text(f"{start}; sys.modules.update(dict.fromkeys({NOT_ON_A_BARE_MACHINE}))")
    bare = {name: value for name, value in os.environ.items() if name != "ORRERY_HOME"}
    bare |= {"PYTHONPATH": f"{tmp_path}{os.pathsep}{bare['PYTHONPATH']}", "TORCHDYNAMO_DISABLE": "1"}
    chosen = "^(Cora|A user's model|gcn, reference|View: spectra)"
    command = [sys.executable, "-m", "benchmarks.gpu", "--device", "cpu", "--processes", "1", "--only", chosen]
    done = subprocess.run(command, env=bare, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| 6 | 0 | 1 |" in done.stdout and "It needs scipy" in done.stdout and "triton backend" in done.stdout


def test_no_failure_stops_the_other_jobs(tmp_path):
    jobs = [Job(how, f"{JOBS}:misbehave", (how,)) for how in ("hangs", "fails", "dies", "scipy.sparse", "triton")]
    jobs.append(Job("last", f"{JOBS}:work", (tmp_path / "log", "done")))
    found = {job.name: f"{outcome}: {value}" for job, outcome, value in run_jobs(jobs, 2, 100, 5, str(tmp_path))}
    assert found.pop("last") == "Passed: done" and found.pop("scipy.sparse") == "Skipped: It needs scipy."
    assert "it differs" in found["fails"] and "died" in found["dies"] and "not ended" in found["hangs"]
    assert len(found) == 4 and all(each.startswith("Failed") for each in found.values())


def test_it_stops_when_its_time_is_up(tmp_path):
    results = run_jobs([Job("hangs", f"{JOBS}:misbehave", ("hangs",))] * 2, 1, 0.1, 100, str(tmp_path))
    assert [(outcome, value[:11]) for _, outcome, value in results] == [("Failed", "Time was up")] * 2


def test_nothing_runs_beside_a_timing(tmp_path):
    log = tmp_path / "log"
    jobs = [Job("", f"{JOBS}:work", (log, "check"))] * 4
    jobs += [Job(name, f"{JOBS}:timing", (log, name), is_timing=True) for name in "ab"]
    assert [result.outcome for result in run_jobs(jobs, 4, 100, 100, str(tmp_path))] == ["Passed"] * 6
    lines = log.read_text().splitlines()
    for name in "ab":
        before = lines[: (place := lines.index(f"{name} starts"))]
        assert lines[place + 1] == f"{name} ends" and before.count("check starts") == before.count("check ends")


def test_the_table_holds_each_timing_to_its_targets():
    seconds = {targets.CORA: 0.002, targets.SEEDS: 0.02, targets.OWN: 0.001, targets.OWN + targets.RIVAL: 0.012}
    seconds |= {targets.CORA + targets.RIVAL: 0.008}
    _, *rows = targets.table(Plan.on("cuda", False), {name: Timed(value) for name, value in seconds.items()})
    cells = [row.split(" | ") for row in rows]
    expected = [("4.0", "the must"), ("4.0", "neither"), ("–", "–"), ("12.0", "the aim"), ("–", "–")]
    assert [(row[3], row[6]) for row in cells] == expected
