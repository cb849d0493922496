"""The versions of the store's SQLite schema."""

import sqlite3
from contextlib import suppress

# Entry n takes a store from version n to n + 1. Append to this list, and never edit an entry.
MIGRATIONS = (
    """
    CREATE TABLE runs (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        run_id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        status TEXT NOT NULL,
        config TEXT NOT NULL,
        created TEXT NOT NULL,
        reason TEXT,
        stop_requested INTEGER NOT NULL DEFAULT 0,
        epochs INTEGER NOT NULL DEFAULT 0,
        seconds REAL NOT NULL DEFAULT 0,
        facts TEXT NOT NULL DEFAULT '{}'
    );
    CREATE INDEX runs_by_status ON runs (status);
    CREATE INDEX runs_by_config ON runs (config);
    CREATE TABLE epochs (
        run_id TEXT NOT NULL REFERENCES runs (run_id) ON DELETE CASCADE,
        epoch INTEGER NOT NULL,
        train_loss REAL NOT NULL,
        train_accuracy REAL NOT NULL,
        val_loss REAL NOT NULL,
        val_accuracy REAL NOT NULL,
        seconds REAL NOT NULL,
        PRIMARY KEY (run_id, epoch)
    ) WITHOUT ROWID;
    """,
    """
    CREATE TABLE sweeps (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        sweep_id TEXT NOT NULL UNIQUE,
        title TEXT NOT NULL,
        created TEXT NOT NULL,
        configs TEXT NOT NULL,
        varied TEXT NOT NULL,
        workers INTEGER NOT NULL DEFAULT 1,
        stop_requested INTEGER NOT NULL DEFAULT 0,
        reason TEXT
    );
    """,
    """
    ALTER TABLE epochs ADD COLUMN train_score REAL NOT NULL DEFAULT 0;
    ALTER TABLE epochs ADD COLUMN val_score REAL NOT NULL DEFAULT 0;
    UPDATE epochs SET train_score = train_accuracy, val_score = val_accuracy;
    """,
    # What was not measured is NULL. Version 3 held a stand-in for it, and named it in a watched run's provenance.
    """
    ALTER TABLE epochs RENAME TO old_epochs;
    CREATE TABLE epochs (
        run_id TEXT NOT NULL REFERENCES runs (run_id) ON DELETE CASCADE,
        epoch INTEGER NOT NULL,
        train_loss REAL,
        train_accuracy REAL,
        val_loss REAL,
        val_accuracy REAL,
        seconds REAL NOT NULL,
        train_score REAL,
        val_score REAL,
        PRIMARY KEY (run_id, epoch)
    ) WITHOUT ROWID;
    INSERT INTO epochs SELECT * FROM old_epochs WHERE run_id IN (SELECT run_id FROM runs);
    DROP TABLE old_epochs;
    UPDATE epochs SET
        train_loss = CASE WHEN instr(missing, 'train_loss') THEN NULL ELSE train_loss END,
        val_loss = CASE WHEN instr(missing, 'val_loss') THEN NULL ELSE val_loss END,
        train_score = CASE WHEN instr(missing, 'train_score') THEN NULL ELSE train_score END,
        train_accuracy = CASE WHEN instr(missing, 'train_score') OR metric != 'accuracy' THEN NULL ELSE train_score END,
        val_accuracy = CASE WHEN metric != 'accuracy' THEN NULL ELSE val_score END
    FROM (
        SELECT
            run_id AS watched,
            CASE WHEN json_valid(facts) THEN json_extract(facts, '$.provenance.missing_curves') END AS missing,
            CASE WHEN json_valid(config) THEN json_extract(config, '$.metric') END AS metric
        FROM runs WHERE kind = 'watched'
    )
    WHERE run_id = watched;
    """,
)
VERSION = len(MIGRATIONS)


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def version_by_columns(connection: sqlite3.Connection) -> int:
    """Of a damaged file: a version that holds its rows as they are."""
    with suppress(sqlite3.DatabaseError):
        required = {
            name: is_required for _, name, _, is_required, *_ in connection.execute("PRAGMA table_info(epochs)")
        }
        if required.get("val_loss"):
            return 3 if "val_score" in required else 2
    return VERSION


def upgrade(connection: sqlite3.Connection, to: int = VERSION) -> None:
    """Each step is one transaction, so a store is always whole in some version."""
    version = version_of(connection)
    for number, script in enumerate(MIGRATIONS[version:to], start=version + 1):
        connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT;")
