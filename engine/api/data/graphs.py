"""List, rename and delete imported graphs. Importing this loads no numerical library."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock

from engine.api.access import require_writable
from engine.api.runs import delete_runs, open_store
from engine.data.catalogue import RESERVED_NAMES
from engine.data.imported import NAME, ImportedGraph, about, graph_path, imported_names, is_imported
from engine.data.stored.origins import prune_tables
from engine.data.zips import is_lost
from engine.errors import OrreryError, hint, quoted, unknown
from engine.experiments.grid import renamed_title
from engine.home import folder, unwritable
from engine.runs import sweeps
from engine.runs.ownership import is_owned
from engine.runs.run import Run
from engine.runs.store import Store
from engine.writing import replacing


def list_graphs() -> list[ImportedGraph]:
    """Those that are not damaged."""
    found = []
    for name in imported_names():
        with suppress(OrreryError):
            found.append(about(name))
    return found


def free_name(name: str) -> str:
    """The name as it will be stored, which is in lower case."""
    if not NAME.fullmatch(wanted := str(name).strip().lower()):
        near = "-".join(re.findall(r"[^\W_]+", wanted))[:50] or "my-graph"
        raise OrreryError(
            f"{quoted(name)} cannot name a graph. A name has up to 50 letters, digits, - and _, and starts with a "
            f"letter or a digit. Try '{near}'."
        )
    if wanted in RESERVED_NAMES or not is_lost(graph_path(wanted)):
        raise OrreryError(f"The name '{wanted}' is taken. Choose another.")
    return wanted


def unclaimed_name(name: str, checksum: str) -> str:
    """As `free_name`. Runs whose graph is missing or damaged keep its name for that very graph."""
    with open_store() as store:
        claims = store.checksums_of(wanted := free_name(name))
    if claims and claims != {checksum}:
        raise OrreryError(f"The name '{wanted}' is taken: stored runs were trained on another graph of that name.")
    return wanted


@contextmanager
def naming() -> Iterator[None]:
    """While one process gives or takes away a name, no other does."""
    try:
        with FileLock(folder("graphs") / ".lock"):
            yield
    except OSError as error:
        raise unwritable(error) from error


def runs_on(name: str) -> list[Run]:
    with open_store() as store:
        return store.with_dataset(name)


def is_in_use(name: str) -> bool:
    """By a run or a sweep."""
    with open_store() as store:
        return any(_users(store, name))


def rename_graph(name: str, new_name: str) -> str:
    """Its runs and sweeps follow it."""
    require_writable("rename a graph")
    with naming(), open_store() as store:
        name = existing_graph(name)
        new_name = unclaimed_name(new_name, about(name).checksum)
        runs, swept = _idle_users(store, name)
        names = {name: new_name}
        with graph_path(name).open("rb") as graph, replacing(graph_path(new_name)) as copy:
            shutil.copyfileobj(graph, copy)  # under both names for now, so that a kill parts no run from its graph
        try:
            with store.transaction():
                for run in runs:
                    store.reconfigure(run.run_id, run.config.renamed(names))
                for sweep in swept:
                    sweeps.reconfigure_sweep(store, sweep.sweep_id, [each.renamed(names) for each in sweep.configs])
                    sweeps.retitle_sweep(store, sweep.sweep_id, renamed_title(sweep.title, names))
        except OrreryError:
            graph_path(new_name).unlink()
            raise
        graph_path(name).unlink()
    return new_name


def delete_graph(name: str, with_runs: bool = False) -> None:
    """Runs need their graph, so one that has any is deleted only together with them."""
    require_writable("delete a graph")
    with naming(), open_store() as store:
        runs, swept = _idle_users(store, name := existing_graph(name))
        if runs and not with_runs:
            raise OrreryError(
                f"{len(runs):,} stored run{'s' * (len(runs) > 1)}, such as {runs[0].run_id}, cannot be opened without "
                f"{name}. To delete them with it, say so" + hint(with_runs=True) + "."
            )
        delete_runs([run.run_id for run in runs])
        for sweep in swept:
            kept = [config for config in sweep.configs if config.get("dataset") != name]
            sweeps.reconfigure_sweep(store, sweep.sweep_id, kept)
        graph_path(name).unlink()
        prune_tables()


def existing_graph(name: str) -> str:
    if not is_imported(wanted := name.strip().lower()):
        raise unknown("imported graph", name, imported_names() or ["none yet"])
    return wanted


def _users(store: Store, name: str) -> tuple[list[Run], list[sweeps.Sweep]]:
    runs, every = store.with_dataset(name), sweeps.all_sweeps(store)
    swept = [sweep for sweep in every if any(config.get("dataset") == name for config in sweep.configs)]
    return runs, swept


def _idle_users(store: Store, name: str) -> tuple[list[Run], list[sweeps.Sweep]]:
    runs, swept = _users(store, name)
    busy = [f"Run {run.run_id}" for run in runs if run.active]
    busy += [f"Sweep {sweep.sweep_id}" for sweep in swept if is_owned(sweep.sweep_id, sweeps.FOLDER)]
    if busy:
        raise OrreryError(f"{busy[0]} is training on {name}, or is about to. Stop it first.")
    return runs, swept
