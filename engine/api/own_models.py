"""Bring in a user's own model. No page calls `named_models`, so a form or a link only chooses among those served."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from engine.api.access import require_writable
from engine.errors import OrreryError, quoted
from engine.models.lookup import has_changed
from engine.models.own import offered
from engine.models.own.arguments import PREFIX, as_settings
from engine.models.own.model import IN_PYTHON, OwnModel, is_own
from engine.models.registry import MODELS
from engine.runs.run import Run
from engine.tasks.nodes.config import OPTIONS, declared_options

__all__ = [
    "has_changed",
    "model_settings",
    "named_models",
    "refresh_models",
    "require_code",
    "serve_models",
    "serves_models",
    "settings_of",
]


def named_models(models: Sequence[Any]) -> list[str]:
    """The names by which settings know them. Each that is a user's own is imported."""
    names, found = [], list[OwnModel]()
    for model in dict.fromkeys(models):
        if isinstance(model, str) and not is_own(model) and not model.endswith(".py"):
            names.append(model)
            continue
        require_writable("train")
        found += (choice := offered.offer(model.strip()) if isinstance(model, str) else [offered.offer_object(model)])
        if len(choice) > 1:
            raise OrreryError(f"{model} has several models. Name one: {', '.join(each.reference for each in choice)}.")
        names.append(choice[0].name)
    _require_distinct(found)
    return names


def model_settings(model: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """For a call from Python. A model's own arguments may be in `set`, or stand among the options."""
    name = None if model is None else named_models([model])[0]
    return {"model": name, **settings_of(name, options)}


def settings_of(name: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """The same without the model, for a name that `named_models` gave."""
    arguments, given = options.get("set") or {}, {name: x for name, x in options.items() if name != "set"}
    if not isinstance(arguments, Mapping):
        raise OrreryError(f"set must be a dict of the model's arguments, not {type(arguments).__name__}.")
    if name is None or not is_own(name):
        return given | _written(arguments)
    ours, takes = {option.name for option in declared_options({"model": name})}, offered.OFFERED[name]
    loose = {
        key: x
        for key, x in given.items()
        if key not in ours and key.isidentifier() and (key in takes.parameters or key not in OPTIONS)
    }
    return {key: x for key, x in given.items() if key not in loose} | _written(loose | dict(arguments))


def require_code(run: Run, model: Any = None) -> None:
    """Refuse to rebuild a run of a user's model without its very code. Only the caller's `model` is imported."""
    name = run.config["model"]
    if model is not None and (given := named_models([model])[0]) != name:
        raise OrreryError(f"Run {run.run_id} is of the model {name}, and not of {given}.")
    if not is_own(name):
        if run.dataset and name not in MODELS:
            raise OrreryError(f"This Orrery has no model {quoted(name)}.")
        return
    offered.refresh()
    if name not in offered.OFFERED:
        cure = "Pass its class or function as model=..."
        if not name.startswith(f"{IN_PYTHON}:"):
            cure = f"Name its file: --model in a command, model= in Python, or orrery app --models {name}."
        raise OrreryError(f"Run {run.run_id} needs the code of {name}, which a stored run never imports. {cure}")
    if has_changed(run.config):
        raise OrreryError(f"The code of {name} has changed since run {run.run_id}. Give it as it was then.")


def serve_models(references: Sequence[str]) -> None:
    """Have the server that this process becomes offer them. They are tried now, so that a fault shows at once."""
    require_writable("offer models to train")
    _require_distinct([model for reference in references for model in offered.offer(reference)])
    os.environ[offered.VARIABLE] = json.dumps(list(references))


def serves_models() -> bool:
    return bool(offered.served())


def refresh_models() -> list[str]:
    """Take in any edit of the served files, and give a message for each that cannot be imported."""
    return list(offered.refresh().values())


def _written(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Text from Python stays text, and None is a value."""
    settings = as_settings(arguments)
    return {
        name: repr(x) if name.startswith(PREFIX) and isinstance(x, str | None) else x for name, x in settings.items()
    }


def _require_distinct(models: Sequence[OwnModel]) -> None:
    for model in models:
        if offered.OFFERED[model.name].digest != model.digest:
            raise OrreryError(f"Two different files give the model {model.name}. Rename one of them.")
