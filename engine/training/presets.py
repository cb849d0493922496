"""Settings that give a good first result, kept as data in the TOML files beside this one."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from engine.options import Settings


def preset(defaults: Settings, chosen: Settings, file_stem: str = "presets") -> dict[str, Any]:
    """The defaults, changed by each matching rule in turn. No rule changes what the user chose."""
    values = {**defaults, **chosen}
    for rule in rules(file_stem):
        if all(name in values and _matches(values[name], wanted) for name, wanted in rule["when"].items()):
            values |= {name: value for name, value in rule["set"].items() if name in defaults and name not in chosen}
    if isinstance(step := values.get("step"), dict):
        values["step"] = max(round(min(step["most"], step["span"] / values["layers"]), 4), 0.0001)
    return values


@cache
def rules(file_stem: str) -> list[dict[str, Any]]:
    return list(tomllib.loads(Path(__file__).with_name(f"{file_stem}.toml").read_text("utf-8"))["rule"])


def _matches(value: Any, wanted: Any) -> bool:
    return bool(value >= wanted["min"] if isinstance(wanted, dict) else value in wanted)
