"""Arrays that took long to compute, kept in ORRERY_HOME/cache. Losing any of them costs only time."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from engine import __version__
from engine.api.access import read_only
from engine.errors import OrreryError
from engine.home import folder, home_path
from engine.writing import replacing

FEWEST_NODES = 1000  # a smaller graph's results come at once
MOST_FILES = 200


def kept(nodes: int, inputs: Iterable[Any], compute: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any]:
    """What `compute` gives for these `inputs`, which are numbers, texts and arrays. So are its values."""
    if nodes < FEWEST_NODES:
        return compute()
    digests = (hashlib.sha256(np.asarray(each).tobytes()).digest() for each in (__version__, *inputs))
    path = home_path() / "cache" / f"{hashlib.sha256(b''.join(digests)).hexdigest()[:32]}.npz"
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:  # it may be absent or damaged
        return {name: array if array.ndim else array.item() for name, array in stored.items()}
    found = compute()
    if not read_only():
        with suppress(OrreryError, OSError):
            for old in sorted(folder("cache").glob("*.npz"), key=lambda old: -old.stat().st_mtime)[MOST_FILES - 1 :]:
                old.unlink()
            with replacing(path) as target:
                np.savez(target, **found)
    return found
