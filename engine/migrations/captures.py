"""The arrays of a recorded pass. Version 0.2.0 stored only the states, the logits and the gradients."""

from collections.abc import Mapping
from typing import Any

_IMPLIED = {"edgeless_spreads": (), "sensitivity": (), "untrained": False, "metric": "accuracy", "note": ""}


def migrated_capture(arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {**_IMPLIED, **arrays}
