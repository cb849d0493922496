"""Who is training a run. The trainer holds a file lock, which the system frees however the process ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from engine.errors import OrreryError
from engine.home import folder, unwritable
from engine.runs.store import Store

ABANDONED = (
    "The process that was training this run ended without a result. "
    "It was killed, perhaps for lack of memory, or the disk was full."
)


@contextmanager
def owning(run_id: str) -> Iterator[bool]:
    """Hold the run's lock for the block if it is free, and say whether it was."""
    lock = FileLock(folder("runs", run_id) / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        pass
    except OSError as error:
        raise unwritable(error) from error
    try:
        yield lock.is_locked
    finally:
        lock.release()


def fail_abandoned(store: Store) -> None:
    """Mark as failed each running run whose trainer is gone. On a full disk that waits, so reading still works."""
    for run in store.with_status("running"):
        with suppress(OrreryError), owning(run.run_id) as free:
            if free:
                store.move(run.run_id, "running", "failed", ABANDONED)
