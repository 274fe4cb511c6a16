"""A backup is one ZIP file: the store, the keys that its references need, and the encrypted fixtures."""

import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from ..reasons import Reason, Refusal
from .database import (
    APPLICATION_ID,
    check,
    connect,
    copy,
    format_of,
    is_damage,
    is_damaged,
    open_writer,
    scalar,
    set_aside,
    upgrade,
)
from .files import replacing, write_whole
from .state import State

STORE = "store.sqlite"
VAULT = "vault/vault.sqlite"
KEYS = "authority"  # the quarantine and its keys stay out, or its deletion would not be final


def default_path(state: State, label: str) -> Path:
    return (
        state.backups
        / f"{label}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{time.time_ns() % 10**6}.zip"
    )


def back_up(state: State, output: Path) -> None:
    """The host may be running: it waits for the copy, which is taken under one read lock."""
    if output.exists():
        raise Refusal(Reason.FILE_UNUSABLE, "--output exists already.")
    if not state.store.exists():
        raise Refusal(Reason.SAFE_STORE_MISSING)
    if is_damaged(state.folder / VAULT):
        raise Refusal(Reason.VAULT_UNAVAILABLE, f"It is damaged. Restore a backup, or move {VAULT} away.")
    with _scratch(state) as scratch:
        (taken := Path(scratch, STORE)).touch()
        with closing(open_writer(state)) as db:  # only a writer recovers the journal that a crash left
            copy(db, taken)
        with closing(connect(taken, "ro")) as db:
            check(db)
        _copy_vault(state.folder, Path(scratch))
        with replacing(output) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(taken, STORE)
            if (vault := Path(scratch, VAULT)).exists():
                archive.write(vault, VAULT)
            for path in _key_files(state.folder):
                archive.write(path, path.relative_to(state.folder))


def restore(state: State, source: Path) -> Path | None:
    """Returns the backup of what was replaced. Nothing changes until all of `source` has been checked."""
    state.folder.mkdir(mode=0o700, exist_ok=True)
    with _scratch(state) as scratch:
        folder = Path(scratch)
        _unpack(source, folder)
        replaced = _keep_what_is_there(state)
        for path in _key_files(folder):
            write_whole(state.folder / path.relative_to(folder), path.read_bytes())
        _copy_vault(folder, state.folder)
        open_writer(state).close()
        # Through SQLite and not by renaming, so that a running host sees it as one more transaction.
        with closing(connect(folder / STORE, "ro")) as db:
            copy(db, state.store)
    return replaced


def _scratch(state: State) -> tempfile.TemporaryDirectory[str]:
    """Among the backups, where a person may delete what a kill leaves."""
    state.backups.mkdir(mode=0o700, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="unfinished-", dir=state.backups)


def _key_files(folder: Path) -> list[Path]:
    return sorted(path for path in (folder / KEYS).rglob("*") if path.is_file())


def _copy_vault(source: Path, target: Path) -> None:
    if not (source / VAULT).exists():
        return
    if not (target / VAULT).exists():
        write_whole(target / VAULT, b"")
    with closing(connect(source / VAULT, "rw")) as db:
        copy(db, target / VAULT)


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(folder).free / 2:
                raise Refusal(Reason.FILE_UNUSABLE, "There is not room to unpack the backup.")
            archive.extractall(folder)
        with closing(connect(folder / STORE, "rw")) as db:
            if scalar(db, "PRAGMA application_id") != APPLICATION_ID:
                raise zipfile.BadZipFile
            format_of(db)  # refuses a newer one
            check(db)
            upgrade(db)
    except (zipfile.BadZipFile, zlib.error, EOFError, sqlite3.DatabaseError):
        raise Refusal(Reason.FILE_UNUSABLE, "--input is not a backup, or is damaged.") from None
    if is_damaged(folder / VAULT):
        raise Refusal(Reason.FILE_UNUSABLE, f"Its {VAULT} is damaged. The rest can be restored without it.")


def _keep_what_is_there(state: State) -> Path | None:
    """What is damaged is set aside, and all the rest goes into a backup, with or without a store."""
    if is_damaged(vault := state.folder / VAULT):
        set_aside(vault, vault.parent)
    if not (state.store.exists() or vault.exists() or _key_files(state.folder)):
        return None
    try:
        with closing(open_writer(state)) as db:
            check(db)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        set_aside(state.store, state.folder)
        open_writer(state).close()
    back_up(state, path := default_path(state, "before-restore"))
    return path
