"""Mend the store. What is taken out of it goes to `set-aside`, and nothing is deleted."""

import hashlib
import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from engine.errors import OrreryError
from engine.home import folder, home_path, run_folder
from engine.migrations.schema import upgrade, version_by_columns
from engine.runs.damage import faults_of
from engine.runs.database import FILE_NAME, connect, explained
from engine.runs.store import Store
from engine.runs.sweeps import damaged_sweeps, reconfigure_sweep
from engine.writing import replacing, scratch_folder, write_whole


def rebuild_database() -> str:
    """Copy the rows that can still be read to a new database, which takes the damaged one's place."""
    path, aside = home_path() / FILE_NAME, _aside()
    with explained(path), scratch_folder(home_path()) as scratch:
        _require_alone(path)
        for part in (path, Path(f"{path}-wal")):
            with suppress(FileNotFoundError), part.open("rb") as content, replacing(aside / part.name) as copy:
                shutil.copyfileobj(content, copy)
        with closing(sqlite3.connect(path)) as old, closing(sqlite3.connect(scratch / FILE_NAME)) as new, new:
            runs = _salvage(old, new)
        connect(scratch / FILE_NAME).close()  # which upgrades it
        for suffix in ("-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        (scratch / FILE_NAME).replace(path)
    return f"{FILE_NAME} was damaged. It is rebuilt with the {runs:,} runs that could be read, and kept in {aside}."


def drop_damaged_snapshots(store: Store) -> Iterator[str]:
    """A run whose result is whole does well without one of its earlier epochs."""
    for run in store.runs():
        paths = {run_folder(run.run_id) / f"{name}.npz": epoch for epoch, name in run.task.snapshot_files(run).items()}
        faults = {} if run.active or not run.best_epoch else faults_of(run)
        if faults and faults.keys() <= paths.keys() and "unreadable" not in faults.values():
            lost = sorted(paths[path] for path in faults)
            for path in filter(Path.exists, faults):
                shutil.move(path, _aside(run.run_id))
            store.note(run.run_id, snapshots=[epoch for epoch in run.snapshots if epoch not in lost])
            epochs = ", ".join(map(str, lost))
            yield f"Run {run.run_id} no longer offers the weights of epoch {epochs}, which were damaged or missing."


def set_aside_damaged_sweeps(store: Store) -> Iterator[str]:
    for sweep_id, row in damaged_sweeps(store).items():
        write_whole(path := _aside() / f"sweep-{row['position']}.json", json.dumps(row, default=repr).encode())
        reconfigure_sweep(store, sweep_id, [])
        yield f"Sweep {sweep_id} was damaged, and is now in {path}. Its runs stay, so repeating it trains nothing."


def set_aside_damaged_tables() -> Iterator[str]:
    """An imported graph's kept tables, which are named by their checksum."""
    for path in home_path().glob("graphs/tables/[!.]*.zip"):
        with suppress(FileNotFoundError):  # its graph may be deleted meanwhile
            if hashlib.sha256(path.read_bytes()).hexdigest() != path.stem:
                kept = shutil.move(path, _aside())
                yield f"A graph's tables were damaged, and are now in {kept}. To change its columns, import it again."


def _aside(*parts: str) -> Path:
    return folder("set-aside", datetime.now(UTC).strftime("%Y%m%d-%H%M%S"), *parts)


def _require_alone(path: Path) -> None:
    """Another process would go on writing to the old file."""
    try:
        with closing(sqlite3.connect(path, timeout=1)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise OrreryError("It can be rebuilt only once the app and other commands have ended.") from error


def _salvage(old: sqlite3.Connection, new: sqlite3.Connection) -> int:
    """The rows are copied in the old file's own version, which its columns tell even if its header is damaged."""
    old.row_factory, old.text_factory = sqlite3.Row, lambda text: text.decode(errors="replace")
    old.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a truncated file altogether
    upgrade(new, version_by_columns(old))
    for table in ("runs", "sweeps"):
        for order in ("ASC", "DESC"):  # from each end, as far as the damage
            _copy(old, new, table, f"ORDER BY position {order}")
    run_ids = [run_id for (run_id,) in new.execute("SELECT run_id FROM runs")]
    for run_id in run_ids:
        _copy(old, new, "epochs", "WHERE run_id = ?", run_id)
    return len(run_ids)


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, table: str, clause: str, *values: str) -> None:
    for row in _readable(old, f"SELECT * FROM {table} {clause}", values):
        marks = ", ".join("?" * len(row))
        new.execute(f"INSERT OR IGNORE INTO {table} ({', '.join(row)}) VALUES ({marks})", list(row.values()))


def _readable(old: sqlite3.Connection, query: str, values: tuple[str, ...]) -> Iterator[dict[str, object]]:
    with suppress(sqlite3.DatabaseError):
        yield from map(dict, old.execute(query, values))
