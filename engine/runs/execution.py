"""Train a run that this process owns, and write all that happens to the store."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from time import monotonic

from engine.errors import OrreryError, describe
from engine.runs import facts
from engine.runs.last_epoch import resumption_of
from engine.runs.store import Store
from engine.tasks.arrays import write_arrays
from engine.tasks.job import Job, RunWriter
from engine.training.config import RunConfig
from engine.training.loop import OnEpoch
from engine.training.records import Epoch

WRITE_EVERY_SECONDS = 0.2


def execute(
    store: Store, run_id: str, get_job: Callable[[], Job], on_epoch: OnEpoch | None = None, cause: str = ""
) -> None:
    """Take a running run to its end. An exception is recorded as the reason, and raised again.

    `cause` joins the reason of a run that `on_epoch` stops, and not the user.
    """
    try:
        run, job, note = store.get(run_id), get_job(), partial(store.move, run_id, "running", "running")
        note(provenance=facts.provenance(run.config, job.checksum))
        recorder = Recorder(store, run_id, on_epoch and with_config(on_epoch, run.config))
        resumption = resumption_of(store, run, job.checksum)
        writer = RunWriter(note, partial(write_arrays, run_id), wants_snapshots=True, resumption=resumption)
        result = job.train(recorder, writer)
        recorder.flush()
        if result.recording:
            note(provenance={"cuda_graph": result.recording})
        reason = facts.reason(run.config, result)
        if result.status == "stopped" and cause and not store.stop_requested(run_id):
            reason = f"{reason} {cause}"
        store.move(run_id, "running", result.status, reason, **facts.scores(result))
    except BaseException as error:
        with suppress(OrreryError):  # the store may be what failed; the run then counts as abandoned
            store.move(run_id, "running", "failed", describe(error))
        raise
    if result.interrupted:
        raise KeyboardInterrupt


def with_config(on_epoch: OnEpoch, config: RunConfig) -> OnEpoch:
    """So that a user's callback can tell which run an epoch belongs to."""
    return lambda epoch: on_epoch(replace(epoch, config=config))


class Recorder:
    """Writes epochs in batches, so that a fast model never waits for the disk, and passes on a request to stop."""

    def __init__(self, store: Store, run_id: str, on_epoch: OnEpoch | None = None) -> None:
        self._store, self._run_id, self._on_epoch = store, run_id, on_epoch
        self._pending: list[Epoch] = []
        self._due = 0.0

    def __call__(self, epoch: Epoch) -> bool:
        self._pending.append(epoch)
        stop = False
        if monotonic() >= self._due:
            self.flush()
            stop = self._store.stop_requested(self._run_id)
        return bool(self._on_epoch and self._on_epoch(epoch)) or stop

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        self._store.add_epochs(self._run_id, pending)
        self._due = monotonic() + WRITE_EVERY_SECONDS
