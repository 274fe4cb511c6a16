"""Opening the store, and its one transaction helper.

The journal stays in SQLite's default rollback mode: WAL files corrupt on Docker Desktop bind mounts.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..reasons import Reason, Refusal
from .state import State

Database = sqlite3.Connection

APPLICATION_ID = int.from_bytes(b"A0SI")
FORMAT = 1
SCHEMA = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
LOCK_WAIT_SECONDS = 2


def _connect(path: Path, mode: str) -> Database:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    db = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=LOCK_WAIT_SECONDS)
    db.execute("PRAGMA foreign_keys = ON")
    return db


def scalar(db: Database, sql: str, *parameters: object) -> int:
    value: int = db.execute(sql, parameters).fetchone()[0]
    return value


def _require_ours(db: Database) -> None:
    if scalar(db, "PRAGMA application_id") != APPLICATION_ID:
        raise Refusal(Reason.SAFE_STORE_MISSING)
    if scalar(db, "PRAGMA user_version") > FORMAT:
        raise Refusal(Reason.SAFE_STORE_TOO_NEW)


def _belongs_to_another(path: Path) -> bool:
    # `immutable` takes no lock and replays no journal, so the other program's files stay as they are.
    with closing(_connect(path, "ro&immutable=1")) as db:
        try:
            ours = scalar(db, "PRAGMA application_id") == APPLICATION_ID
            return not ours and scalar(db, "PRAGMA schema_version") > 0
        except sqlite3.DatabaseError:
            return False  # unreadable like this; the writer recovers it or finds it damaged


def open_writer(state: State) -> Database:
    """Open the store for writing, and create it if there is none."""
    state.folder.mkdir(mode=0o700, exist_ok=True)
    path = state.store
    if path.exists() and _belongs_to_another(path):
        path = state.side_store
    db = _connect(path, "rwc")
    try:
        if scalar(db, "PRAGMA schema_version") == 0:
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            db.executescript(f"BEGIN IMMEDIATE; {marks} {SCHEMA} COMMIT;")
        _require_ours(db)
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def reading(state: State) -> Iterator[Database]:
    """One consistent, read-only look. It never creates, repairs or migrates."""
    if not state.store.exists():
        raise Refusal(Reason.SAFE_STORE_MISSING)
    try:
        with closing(_connect(state.store, "ro")) as db:
            db.execute("BEGIN")
            _require_ours(db)
            yield db
    except sqlite3.Error as error:
        raise Refusal(Reason.SAFE_STORE_UNREADABLE) from error


@contextmanager
def writing(db: Database) -> Iterator[None]:
    """Hold the write lock from the first read, so that what is checked is what is changed."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(state: State) -> None:
    """Move a damaged store out of the way, so that a new one can start. Nothing is deleted."""
    store = state.store
    kept = store.with_name(f"{store.name}.{time.time_ns()}.damaged")
    journal = Path(f"{store}-journal")
    if journal.exists():
        journal.rename(f"{kept}-journal")
    store.rename(kept)
