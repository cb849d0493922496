"""From a row of the database to a Run. A row that gives none is damaged."""

import json
import sqlite3
from dataclasses import fields
from datetime import datetime
from types import UnionType
from typing import Any, get_args, get_origin

from engine.errors import OrreryError
from engine.runs.run import Run
from engine.runs.task_registry import restore_config
from engine.training.records import Status

COLUMNS = ("run_id", "kind", "status", "created", "reason", "epochs")  # the fields of Run that are stored as they are
ROW_ERRORS = (ValueError, KeyError, TypeError, AttributeError, RecursionError, OrreryError)

_SETTING_TYPES = {"model": str, "dataset": str, "meshes": str, "layers": int}  # what every list of runs shows


def read_run(row: sqlite3.Row) -> Run | None:
    try:
        facts, config = read_json(row["facts"]), restore_config(row["kind"], json.loads(row["config"]))
        seconds = row["seconds"] / row["epochs"] if row["epochs"] else None
        run = Run(**{name: row[name] for name in COLUMNS}, config=config, seconds_per_epoch=seconds, **facts)
        datetime.fromisoformat(run.created)
        hash(config)
        is_whole = (
            run.status in get_args(Status)
            and all(isinstance(value, _FACT_TYPES[name]) for name, value in facts.items())
            and all(isinstance(config[name], kind) for name, kind in _SETTING_TYPES.items() if name in config)
            and run.data_name
        )
    except ROW_ERRORS:
        return None
    return run if is_whole else None


def read_json(text: str) -> Any:
    """Half of a surrogate pair, which JSON can spell and UTF-8 cannot, becomes a question mark."""
    value = json.loads(text)
    if "\\ud" in text or "\\uD" in text:
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _outer_types(kind: Any) -> Any:
    if isinstance(kind, UnionType):
        return tuple(map(_outer_types, get_args(kind)))
    return (int, float) if kind is float else get_origin(kind) or kind


_FACT_TYPES = {field.name: _outer_types(field.type) for field in fields(Run)}
