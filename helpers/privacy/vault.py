"""The only place where tasks and unapproved patches are kept: encrypted, and apart from the store."""

import os
import sqlite3
import stat
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from ..authority.keys import KEY_BYTES, ensure_key, read_key
from ..reasons import Reason, Refusal
from ..store.state import State
from ..values import Value, keyed
from .cipher import seal, unseal

PROFILE_VARIABLE = "DSPY_RLM_FIXTURE_RUNTIME_PROFILE"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS items (
    ref TEXT PRIMARY KEY, kind TEXT NOT NULL, owner TEXT NOT NULL, expires_at REAL, sealed BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS items_by_owner ON items (owner, kind);
CREATE INDEX IF NOT EXISTS items_by_expiry ON items (expires_at) WHERE expires_at IS NOT NULL;
"""
V = TypeVar("V", bound=Value)


class Custody(NamedTuple):
    vault_dir: Path
    key_file: Path
    partition_secret_file: Path

    @property
    def vault_file(self) -> Path:
        return self.vault_dir / "vault.sqlite"


class Vault:
    def __init__(self, db: sqlite3.Connection, key: bytes, secret: bytes) -> None:
        self._db, self._key, self._secret = db, key[:KEY_BYTES], secret

    def name(self, *parts: str) -> str:
        """A reference to content that gives none of it away."""
        return keyed(self._secret, *parts)

    def put(self, ref: str, value: Value, owner: str, expires_at: float | None = None) -> None:
        sealed = seal(self._key, value.canonical().encode(), f"{owner} {ref}")
        row = (ref, type(value).__name__, owner, expires_at, sealed)
        self._db.execute("INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?)", row)

    def get(self, kind: type[V], ref: str, owner: str) -> V | None:
        sql = "SELECT sealed FROM items WHERE ref = ? AND kind = ? AND owner = ?"
        row = self._db.execute(sql, (ref, kind.__name__, owner)).fetchone()
        return kind.model_validate_json(unseal(self._key, row[0], f"{owner} {ref}")) if row else None

    def refs(self, kind: type[Value], owner: str) -> list[str]:
        """The newest first."""
        sql = "SELECT ref FROM items WHERE owner = ? AND kind = ? ORDER BY rowid DESC"
        return [ref for (ref,) in self._db.execute(sql, (owner, kind.__name__))]

    def erase(self, refs: Iterable[str]) -> None:
        """These items, and all that they own."""
        self._db.executemany("DELETE FROM items WHERE ref = ? OR owner = ?", ((ref, ref) for ref in refs))

    def expire(self, now: float) -> None:
        self._db.execute("DELETE FROM items WHERE expires_at <= ?", (now,))


@contextmanager
def open_vault(state: State, write: bool = False) -> Iterator[Vault]:
    """One transaction. The first write sets the vault up; a reader creates nothing."""
    where = custody(state)
    try:
        if write and not where.vault_file.exists():  # later, a lost key must be reported and not replaced
            ensure_key(where.key_file)
            ensure_key(where.partition_secret_file)
            where.vault_dir.mkdir(mode=0o700, exist_ok=True)
            where.vault_file.touch(mode=0o600)
        # A first write that was refused leaves the file empty.
        if not (write or (where.vault_file.exists() and where.vault_file.stat().st_size)):
            with closing(sqlite3.connect(":memory:")) as empty:
                empty.executescript(_SCHEMA)
                yield Vault(empty, b"", b"")
            return
        keys = read_key(where.key_file), read_key(where.partition_secret_file)
        uri = f"{where.vault_file.absolute().as_uri()}?mode=rw"  # so that a reader can undo a crashed write
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as db, db:
            start = f"PRAGMA secure_delete = ON; BEGIN IMMEDIATE; {_SCHEMA}"
            db.executescript(start if write else "PRAGMA query_only = ON; BEGIN")
            yield Vault(db, *keys)
    except (OSError, sqlite3.Error) as error:
        raise Refusal(Reason.VAULT_UNAVAILABLE, f"It failed with {type(error).__name__}.") from error


def custody(state: State) -> Custody:
    """Where the vault and its keys are. A runtime profile that is set but unsound is never worked around."""
    named = os.environ.get(PROFILE_VARIABLE)
    if not named:
        keys = state.issuer_key.parent
        return Custody(state.folder / "vault", keys / "vault.key", keys / "partition.secret")
    _require_private(PROFILE_VARIABLE, Path(named), stat.S_IFREG | 0o600)
    try:
        given = TypeAdapter(Custody).validate_json(Path(named).read_bytes())
    except ValidationError:
        fields = ", ".join(Custody._fields)
        raise Refusal(Reason.VAULT_UNAVAILABLE, f"The runtime profile must be JSON with {fields}.") from None
    _require_private("vault_dir", given.vault_dir, stat.S_IFDIR | 0o700)
    _require_private("key_file", given.key_file, stat.S_IFREG | 0o600)
    _require_private("partition_secret_file", given.partition_secret_file, stat.S_IFREG | 0o600)
    if given.vault_file.exists():
        _require_private("The vault's file", given.vault_file, stat.S_IFREG | 0o600)
    return given


def _require_private(name: str, path: Path, mode: int) -> None:
    if not os.access(path, os.F_OK) or path != path.resolve():
        raise Refusal(Reason.VAULT_UNAVAILABLE, f"{name} must be an absolute path that exists, with no link.")
    if (path.stat().st_mode, path.stat().st_uid) != (mode, os.geteuid()):
        kind = "folder" if stat.S_ISDIR(mode) else "file"
        wanted = f"a {kind} that this user owns, with mode 0{stat.S_IMODE(mode):o}"
        raise Refusal(Reason.VAULT_UNAVAILABLE, f"{name} must be {wanted}.")
