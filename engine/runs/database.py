"""Open the SQLite file and bring its schema up to date."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from engine.errors import OrreryError
from engine.home import UnwritableError, unwritable
from engine.migrations.schema import VERSION, upgrade, version_of

FILE_NAME = "orrery.db"
BUSY_SECONDS = 30


class DamagedDatabaseError(OrreryError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged: {cause}. Restore it from a backup, or let orrery doctor rebuild it.")


def connect(path: Path) -> sqlite3.Connection:
    with explained(path):
        connection = sqlite3.connect(path, timeout=BUSY_SECONDS)
        try:
            connection.row_factory, connection.text_factory = sqlite3.Row, _text
            connection.execute("PRAGMA foreign_keys = ON")
            if version_of(connection) != VERSION:
                _migrate(connection, path)
        except BaseException:
            connection.close()
            raise
    return connection


def connect_to_read(path: Path) -> sqlite3.Connection:
    """It changes no file. A store that is missing or older is brought up to date in memory."""
    try:
        return _connect_to_read(path, is_alone=False)
    except UnwritableError:
        return _connect_to_read(path, is_alone=True)


def require_integrity(path: Path) -> None:
    with closing(connect_to_read(path)) as connection, explained(path):
        if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise DamagedDatabaseError(path, verdict.splitlines()[-1])


def _connect_to_read(path: Path, is_alone: bool) -> sqlite3.Connection:
    """To share the file, SQLite needs 32 kB beside it. On a full disk, it is copied to memory under a brief lock."""
    with explained(path):
        mode = (
            "mode=rw"
            if os.access(path.parent, os.W_OK)
            else "mode=ro"
            if Path(f"{path}-wal").exists()
            else "immutable=1"
        )
        connection = sqlite3.connect(f"{path.as_uri()}?{mode}" if path.exists() else ":memory:", BUSY_SECONDS, uri=True)
        try:
            if is_alone:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            if version_of(connection) != VERSION or is_alone:
                with closing(stored := connection):
                    stored.backup(connection := sqlite3.connect(":memory:"))
                _upgrade(connection, path)
        except BaseException:
            connection.close()
            raise
        connection.row_factory, connection.text_factory = sqlite3.Row, _text
        connection.execute("PRAGMA query_only = ON")
    return connection


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the faults of a disk or a damaged file into messages. A mistake in our SQL stays a traceback."""
    try:
        yield
    except OSError as error:
        raise unwritable(error) from error
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedDatabaseError(path, error) from error
        if code == sqlite3.SQLITE_BUSY:
            raise OrreryError(f"Another program has kept {path} locked for {BUSY_SECONDS} seconds.") from error
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            raise unwritable(error) from error
        raise


def _text(stored: bytes) -> str:
    """A damaged byte then spoils its own row, and not every query."""
    return stored.decode(errors="replace")


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    with FileLock(f"{path}.lock"):  # SQLite does not wait for its own lock when it switches to WAL
        _upgrade(connection, path)


def _upgrade(connection: sqlite3.Connection, path: Path) -> None:
    if version_of(connection) > VERSION:
        raise OrreryError(f"{path} was written by a newer Orrery. Upgrade, or set ORRERY_HOME to another folder.")
    connection.execute("PRAGMA journal_mode = WAL")
    upgrade(connection)
