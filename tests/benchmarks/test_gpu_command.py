"""`python -m benchmarks.gpu`, rehearsed on the CPU."""

import re
import subprocess
import sys

from benchmarks import gpu
from tests import gpu_checks

NOT_ON_A_BARE_MACHINE = [
    "scipy",
    "sklearn",
    "pandas",
    "pytest",
    "hypothesis",
    "streamlit",
    "typer",
    "rich",
    "pooch",
    "platformdirs",
    "plotly",
]


def run(*arguments):
    bare = f"import os, sys; del os.environ['ORRERY_HOME']; sys.modules.update(dict.fromkeys({NOT_ON_A_BARE_MACHINE}))"
    program = f"{bare}; from benchmarks.gpu import main; main()"
    return subprocess.run(
        [sys.executable, "-c", program, "--device", "cpu", *arguments], capture_output=True, text=True
    )


def test_the_checks_need_only_pytorch_pyg_and_numba():
    done = run("--checks-only")
    assert done.returncode == 0, done.stdout + done.stderr
    passed, failed, skipped = map(int, re.search(r"\| (\d+) \| (\d+) \| (\d+) \|", done.stdout).groups())
    assert failed == 0 and passed > 10 * skipped


def test_it_stops_when_its_time_is_up():
    done = run("--seconds", "0.01")
    assert done.returncode == 1 and "Time is up" in done.stdout


def test_a_failed_check_is_named_and_the_rest_go_on(monkeypatch, capsys):
    def check(settings, backend, device):
        assert settings["model"] != "mlp", "it differs"

    monkeypatch.setattr(gpu_checks, "check_it_trains_like_the_reference", check)
    assert not gpu.run_checks("cpu")
    printed = capsys.readouterr().out
    assert "Failed: mlp, reference: trains." in printed and f"| {len(list(gpu.checks('cpu'))) - 1} | 1 | 0 |" in printed
