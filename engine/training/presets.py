"""Settings that give a good first result, kept as data in presets.toml."""

import tomllib
from pathlib import Path
from typing import Any

from engine.options import Settings

RULES: list[dict[str, Any]] = tomllib.loads(Path(__file__).with_name("presets.toml").read_text("utf-8"))["rule"]


def preset(defaults: Settings, chosen: Settings) -> dict[str, Any]:
    """The defaults, changed by each matching rule in turn. No rule changes what the user chose."""
    values = {**defaults, **chosen}
    for rule in RULES:
        if all(name in values and _matches(values[name], wanted) for name, wanted in rule["when"].items()):
            values |= {name: value for name, value in rule["set"].items() if name in defaults and name not in chosen}
    if isinstance(step := values.get("step"), dict):
        values["step"] = max(round(min(step["most"], step["span"] / values["layers"]), 4), 0.0001)
    return values


def _matches(value: Any, wanted: Any) -> bool:
    return bool(value >= wanted["min"] if isinstance(wanted, dict) else value in wanted)
