"""Read stored runs. Importing this loads no numerical library."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine.runs.ownership import fail_abandoned
from engine.runs.run import Run
from engine.runs.store import Store
from engine.training.config import RunConfig
from engine.training.records import Epoch


def list_runs(*, limit: int | None = None) -> list[Run]:
    """The stored runs, newest first."""
    with open_store() as store:
        return store.runs(-1 if limit is None else limit)


def get_run(run_id: str) -> Run:
    """The run as it stands now."""
    with open_store() as store:
        return store.get(run_id)


def get_history(run_id: str) -> list[Epoch]:
    """The losses and accuracies of each epoch so far."""
    with open_store() as store:
        return store.history(store.get(run_id).run_id)


def active_runs() -> list[Run]:
    """The runs in training, and then the queue in the order in which it will be taken."""
    with open_store() as store:
        queued = store.with_status("queued")  # first, so that a run which starts meanwhile is not missed
        return list({run.run_id: run for run in store.with_status("running")[::-1] + queued[::-1]}.values())


def baseline_config(config: RunConfig) -> RunConfig:
    """The preset MLP on the same graph and split."""
    return RunConfig.resolve(config.data_settings() | {"model": "mlp"})


def find_run(config: RunConfig) -> Run | None:
    """The newest run with just these settings that has finished, or is on its way."""
    with open_store() as store:
        return next((run for run in store.with_config(config) if run.active or run.status == "finished"), None)


@contextmanager
def open_store() -> Iterator[Store]:
    """The store, with no run still called running after its trainer has died."""
    with Store() as store:
        fail_abandoned(store)
        yield store
