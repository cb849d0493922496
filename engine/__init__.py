"""Orrery's engine. Its public API is the names in `__all__` and in `nn.__all__`. All else may change."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Loaded on first use, so that the command line and the app start without waiting for PyTorch.
_MODULE_OF = {
    "train": "engine.api.training",
    "resume": "engine.api.resuming",
    "load_model": "engine.api.predicting",
    "predict": "engine.api.predicting",
    "correspond": "engine.api.meshes",
    "match": "engine.api.matching",
    "list_runs": "engine.api.runs",
    "get_run": "engine.api.runs",
    "get_history": "engine.api.runs",
    "load_dataset": "engine.api.datasets",
    "import_graph": "engine.api.importing",
    "set_columns": "engine.api.columns",
    "ImportedGraph": "engine.data.imported",
    "replay": "engine.api.depth",
    "Replay": "engine.api.depth",
    "examine": "engine.api.depth",
    "examine_run": "engine.api.depth",
    "Examination": "engine.api.depth",
    "mark": "engine.nn.marks",
    "watch": "engine.api.watching",
    "Watcher": "engine.api.watching",
    "remedy": "engine.api.remedies",
    "Remedies": "engine.experiments.remedies.findings",
    "sweep": "engine.api.notebook",
    "tune": "engine.api.notebook",
    "spectrum": "engine.api.notebook",
    "report": "engine.api.notebook",
    "table": "engine.api.tables",
    "PaperTable": "engine.figures.printed.table",
    "figure": "engine.api.publishing",
    "play": "engine.api.publishing",
    "Run": "engine.runs.run",
    "Epoch": "engine.training.records",
    "OrreryError": "engine.errors",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "nn":
        return import_module("engine.nn")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'engine' has no attribute '{name}'")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "nn"]
