"""Other code asks a run's task, and never its kind."""

import re

from engine.runs.task_registry import TASKS
from tests.conftest import ROOT


def test_no_code_outside_the_tasks_names_or_compares_a_kind():
    named = "|".join(f"[\"']{kind}[\"']" for kind in TASKS)
    compared = r"(run|config)\.kind (==|!=|in |not in )|(==|!=) \w*(run|config)\.kind"
    files = [
        ROOT / "app.py",
        *(path for top in ("engine", "pages", "benchmarks") for path in (ROOT / top).rglob("*.py")),
    ]
    found = {
        path.relative_to(ROOT).parts[:2] for path in files if re.search(f"{named}|{compared}", path.read_text("utf-8"))
    }
    assert found == {("engine", "tasks"), ("engine", "meshes"), ("engine", "migrations")}
