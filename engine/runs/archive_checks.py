"""Check an archive's manifest. It comes from someone else, so nothing in it is trusted."""

import math
import re
import types
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, Union, get_args, get_origin

from engine.data.imported import NAME
from engine.errors import OrreryError, quoted
from engine.meshes.files.names import SET_NAME
from engine.migrations.archives import FORMAT, migrated_history
from engine.migrations.settings import unversioned
from engine.runs.run import Run
from engine.runs.store import RUN_ID
from engine.runs.task_registry import TASKS, restore_config
from engine.training.config import RunConfig, TrainingConfig
from engine.training.records import ROW, Epoch, restored_epoch

_MEMBER = re.compile(
    rf"runs/(?P<run>{RUN_ID.pattern})/[a-z0-9-]{{1,30}}|graphs/{NAME.pattern}|meshes/({SET_NAME.pattern})"
)


@dataclass(frozen=True)
class Manifest:
    runs: list[tuple[Run, list[Epoch]]]
    sweeps: list[tuple[str, list[RunConfig], list[str]]]  # a title, its configurations and what it varies
    files: dict[str, str]  # each one's SHA-256


def read_manifest(told: Any) -> Manifest:
    """A fault raises ValueError, KeyError, TypeError or OverflowError."""
    if told["format"] > FORMAT:
        raise OrreryError(
            f"It was written by a newer Orrery, in format {quoted(told['format'])}. Upgrade to import it."
        )
    runs = [(run := _run(entry), _history(migrated_history(entry, told["format"]), run)) for entry in told["runs"]]
    ids = {run.run_id for run, _ in runs}
    if len(ids) < len(runs):
        raise ValueError("a run is listed twice")
    for member in told["files"]:
        found = _MEMBER.fullmatch(member.removesuffix(".npz"))
        if not found or not member.endswith(".npz") or found["run"] not in (None, *ids):
            raise ValueError(f"{quoted(member)} belongs to no run")
    sweeps = [(str(entry["title"]), *_grid(entry)) for entry in told["sweeps"]]
    return Manifest(runs, sweeps, dict(told["files"]))


def _history(rows: list[list[Any]], run: Run) -> list[Epoch]:
    for number, row in enumerate(rows, start=1):
        if len(row) != len(ROW) or row[0] != number or not _fits(row, list[float | None]) or row[5] is None:
            raise ValueError(f"a curve has the point {quoted(row)} at epoch {number}")
    return [restored_epoch(row, run.metric) for row in rows]


def _grid(entry: dict[str, Any]) -> tuple[list[RunConfig], list[str]]:
    configs = [_config(*each) for each in entry["configs"]]
    if not configs or not all(isinstance(config, TrainingConfig) for config in configs):
        raise ValueError("a sweep holds no run, or one that cannot be trained")
    known = {name for config in configs if isinstance(config, TrainingConfig) for name in (*config, *config.options)}
    if stray := [name for name in entry["varied"] if name not in known]:
        raise ValueError(f"a sweep varies {quoted(stray[0])}, which is no option")
    return configs, list(entry["varied"])


def _run(entry: dict[str, Any]) -> Run:
    values = {name: value for name, value in entry.items() if name not in ("history", "metric")}
    values["config"] = _config(entry["kind"], entry["config"])
    run = Run(**values)
    datetime.fromisoformat(run.created)
    for field in fields(run):
        if not _fits(getattr(run, field.name), field.type):
            raise ValueError(f"the {field.name} of a run is {quoted(getattr(run, field.name))}")
    if not RUN_ID.fullmatch(run.run_id) or run.active or run.epochs != len(entry["history"]):
        raise ValueError(f"run {quoted(run.run_id)} is not a whole run that has ended")
    made_with = run.provenance
    if not _fits(made_with.get("checksum", ""), str) or not _fits(made_with.get("versions", {}), dict[str, str]):
        raise ValueError(f"the provenance of a run is {quoted(made_with)}")
    return run


def _config(kind: str, stored: dict[str, Any]) -> RunConfig:
    """Restoring drops a setting that the run cannot have, so each one is put back to be checked."""
    return TASKS[kind].check_archived({**restore_config(kind, stored), **unversioned(stored)})


def _fits(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(_fits(item, parts[-1]) for item in items)
    if kind is float:
        return isinstance(value, int | float) and math.isfinite(value)
    return kind is Any or isinstance(value, kind)
