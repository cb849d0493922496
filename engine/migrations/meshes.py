"""Mesh runs and the shipped matcher, as 0.3.0 and earlier stored them."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

Stored = TypeVar("Stored")

_RENAMED = {"opening": "encoder", "closing": "head"}
_OLD_NAME = re.compile(r"\b(opening|closing)(?=\.)")


def mesh_weights(stored: Mapping[str, Stored]) -> dict[str, Stored]:
    return {_OLD_NAME.sub(lambda old: _RENAMED[old[0]], name): value for name, value in stored.items()}


def mesh_last_epoch(last: dict[str, Any]) -> dict[str, Any]:
    """A file with no format had Adam's state by index. That was the weights' order, as no mesh model had a buffer."""
    if "format" in last:
        return last
    names, trainer = list(weights := mesh_weights(last["weights"])), last["trainer"]
    return last | {
        "format": 2,
        "metric": "accuracy",
        "weights": weights,
        "best_weights": mesh_weights(last["best_weights"]),
        "loose": {},  # only sizes, which the constructors set
        "trainer": {
            "optimizer": {names[index]: state for index, state in trainer["optimizer"]["state"].items()},
            "objective": {"random": trainer["random"]},
        },
    }


def has_portable_checksum(scores: Mapping[str, float]) -> bool:
    """Version 0.2.0 took the shipped bodies' checksum after arithmetic that each processor rounds in its own way."""
    return "geodesic_error_remeshed" in scores
