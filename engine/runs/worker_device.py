"""The worker notes which device `auto` gives it, so that a page can say so without PyTorch and without trying a GPU."""

from contextlib import suppress

from engine.errors import OrreryError
from engine.home import folder, home_path
from engine.writing import replacing

_FILE = "worker-device.txt"


def worker_device() -> str | None:
    """As a run's provenance names it. None until a worker has started."""
    try:
        return (home_path() / "cache" / _FILE).read_text("utf-8", "replace")[:80] or None
    except OSError:
        return None


def note_worker_device(name: str | None) -> None:
    with suppress(OrreryError, OSError):
        if name != worker_device():
            with replacing(folder("cache") / _FILE) as file:
                file.write((name or "").encode())
