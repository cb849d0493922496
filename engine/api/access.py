"""Read-only mode, which `orrery app --read-only` hands to the server through its environment."""

import os

from engine.errors import OrreryError

READ_ONLY_VARIABLE = "ORRERY_READ_ONLY"


def read_only() -> bool:
    return os.environ.get(READ_ONLY_VARIABLE) == "1"


def require_writable(action: str) -> None:
    if read_only():
        raise OrreryError(f"This Orrery is read-only, so it cannot {action}.")
