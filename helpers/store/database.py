"""Opening the store, and its one transaction helper.

The journal stays in SQLite's default rollback mode: WAL files corrupt on Docker Desktop bind mounts.
"""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..reasons import Reason, Refusal
from .files import replacing, sync
from .state import State

Database = sqlite3.Connection

APPLICATION_ID = int.from_bytes(b"A0SI")
# Script N leads from format N - 1 to format N. A new store runs them all, so a released one never changes.
_FILES = ("schema.sql", "format_2.sql")
SCRIPTS = [Path(__file__).with_name(name).read_text(encoding="utf-8") for name in _FILES]
LOCK_WAIT_SECONDS = 2


class Damaged(sqlite3.DatabaseError):
    """Damage that SQLite does not raise by itself."""

    sqlite_errorcode, sqlite_errorname = sqlite3.SQLITE_CORRUPT, "SQLITE_CORRUPT"


class _Writer(Database):
    state: State | None = None  # set once it is open
    file: tuple[Path, int]


def connect(path: Path, mode: str, factory: type[Database] = Database) -> Database:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    db = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=LOCK_WAIT_SECONDS, factory=factory)
    db.execute("PRAGMA foreign_keys = ON")
    return db


def scalar(db: Database, sql: str, *parameters: object) -> int:
    value: int = db.execute(sql, parameters).fetchone()[0]
    return value


def format_of(db: Database) -> int:
    """The format of a store that this release can open."""
    if scalar(db, "PRAGMA application_id") != APPLICATION_ID:
        raise Refusal(Reason.SAFE_STORE_MISSING)
    if (found := scalar(db, "PRAGMA user_version")) > len(SCRIPTS):
        raise Refusal(Reason.SAFE_STORE_TOO_NEW)
    return found


def belongs_to_another(path: Path) -> bool:
    # `immutable` takes no lock and replays no journal, so the other program's files stay as they are.
    try:
        with closing(connect(path, "ro&immutable=1")) as db:
            db.execute("PRAGMA writable_schema = ON")  # reads the header of a truncated file too
            ours = scalar(db, "PRAGMA application_id") == APPLICATION_ID
            return not ours and scalar(db, "PRAGMA schema_version") > 0
    except sqlite3.DatabaseError:
        return False  # not there, or unreadable like this: the writer recovers it or finds it damaged


def upgrade(db: Database) -> None:
    """Bring an empty or older database to the current format, wholly or not at all."""
    with writing(db):
        for script in SCRIPTS[scalar(db, "PRAGMA user_version") :]:
            statement = ""
            for part in script.split(";"):  # `executescript` would commit first
                statement += f"{part};"
                if sqlite3.complete_statement(statement):
                    db.execute(statement)
                    statement = ""
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(SCRIPTS)}")


def copy(db: Database, target: Path) -> None:
    """Write a consistent copy of a database over `target`, in one transaction."""
    with closing(connect(target, "rw")) as other:
        db.backup(other, progress=_give_up_if_locked)


def _give_up_if_locked(status: int, *_: int) -> None:
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):  # `backup` would retry for ever
        raise Refusal(Reason.SAFE_STORE_UNREADABLE, "Another program holds its lock.")


def _create(path: Path) -> None:
    """Linked into place once whole, so that an empty file can only be a store that lost its contents."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        with closing(connect(draft, "rw")) as db:
            upgrade(db)
        with suppress(FileExistsError):
            path.hardlink_to(draft)
    sync(path.parent)


def open_writer(state: State) -> Database:
    """Open the store for writing. It is created if there is none, and upgraded if it is older."""
    state.folder.mkdir(mode=0o700, exist_ok=True)
    path = state.side_store if belongs_to_another(state.store) else state.store
    if not path.exists():
        _create(path)
    file = _identity(path)
    db = connect(path, "rw", _Writer)
    try:
        db.execute("BEGIN")
        if scalar(db, "PRAGMA page_count") == 0:
            raise Damaged("The store is empty.")
        found = format_of(db)
        _require_whole(db, path)
        db.rollback()
        if found < len(SCRIPTS):
            with replacing(state.backups / f"format-{found}.sqlite") as draft:
                copy(db, draft)
            upgrade(db)
    except BaseException:
        db.close()
        raise
    vars(db).update(state=state, file=file)
    return db


def _identity(path: Path) -> tuple[Path, int]:
    return path, path.stat().st_ino if path.exists() else 0


def is_superseded(db: Database) -> bool:
    """Whether the store was deleted, set aside, upgraded or cut over since this writer opened it."""
    if not (isinstance(db, _Writer) and db.state):
        return False
    return db.file != _identity(db.state.store) or scalar(db, "PRAGMA user_version") != len(SCRIPTS)


@contextmanager
def reading(state: State) -> Iterator[Database]:
    """One consistent, read-only look. It never creates, repairs or migrates."""
    if not (path := state.store).exists():
        raise Refusal(Reason.SAFE_STORE_MISSING)
    try:
        with closing(connect(path, "ro")) as db:
            db.execute("BEGIN")
            if format_of(db) < len(SCRIPTS):
                raise Refusal(Reason.SAFE_STORE_UNREADABLE, "The plugin upgrades it when it next starts.")
            with suppress(FileNotFoundError):  # cut over or set aside just now, and still open here
                _require_whole(db, path)
            yield db
    except sqlite3.Error as error:
        advice = "It is damaged. Restore a backup, or start Agent Zero, which sets it aside."
        raise Refusal(Reason.SAFE_STORE_UNREADABLE, advice if is_damage(error) else "") from error


@contextmanager
def writing(db: Database) -> Iterator[None]:
    """Hold the write lock from the first read, so that what is checked is what is changed."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        if is_superseded(db):  # what is written to that file now would be lost
            raise Refusal(Reason.SAFE_STORE_UNREADABLE, "It has just been replaced. Try again.")
        if isinstance(db, _Writer) and db.state:  # or a write past its end would hide the gap for good
            _require_whole(db, db.file[0])
        yield


def check(db: Database) -> None:
    """Read every page, and raise if one is damaged."""
    if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise Damaged("The store fails SQLite's check.")


def _require_whole(db: Database, path: Path) -> None:
    """SQLite reads a last page that was cut short as if it ended in zeros. The caller holds a lock."""
    if path.stat().st_size < scalar(db, "PRAGMA page_count") * scalar(db, "PRAGMA page_size"):
        raise Damaged("The store was cut short.")


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_damaged(path: Path) -> bool:
    """False if there is no such file. It first recovers a journal that a crash left."""
    if not path.exists():
        return False
    try:
        with closing(connect(path, "rw")) as db:
            db.execute("BEGIN")
            check(db)
            _require_whole(db, path)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return True
    return False


def set_aside(path: Path, folder: Path) -> None:
    """Move a damaged database into `folder`, so that a new one can start. Nothing is deleted."""
    kept = folder / f"{path.name}.{time.time_ns()}.damaged"
    journal = Path(f"{path}-journal")
    if journal.exists():
        journal.rename(f"{kept}-journal")
    path.rename(kept)
