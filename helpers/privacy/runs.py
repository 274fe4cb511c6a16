"""The record of each migration and its quarantine, and what a person should run next."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum, auto
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from ..authority.keys import read_names
from ..reasons import Reason, Refusal
from ..store.database import connect
from ..store.files import write_whole
from ..store.manifest import read_manifest
from ..store.state import State
from ..values import Ref, Value, digest, keyed
from .legacy import Entry, legacy_files

CUTOVER_WORD = "CONFIRM_A0_V3_STORE_AUTHORITY_CUTOVER"
WAIVER_WORD = "EXPORT_WAIVED_FOR_IRREVERSIBLE_QUARANTINE_DELETION"
REKEYED = "The install's keys have changed since the migration started, so it must read the files again."


class Phase(StrEnum):
    PREFLIGHT = auto()
    WORKERS_STOPPED = auto()
    SNAPSHOT_VERIFIED = auto()
    STAGING_CREATED = auto()
    PROJECTING = auto()
    PROJECTION_VERIFIED = auto()
    AWAITING_CUTOVER = auto()
    CUTOVER_COMMITTED = auto()
    COMPLETED = auto()


class Disposition(StrEnum):
    PROJECTED = auto()  # its content-free facts are in the new store
    QUARANTINED = auto()  # understood, and kept in the quarantine alone
    UNSUPPORTED = auto()
    INVALID = auto()


class Custody(StrEnum):
    RETAINED = auto()
    DELETING = auto()
    DELETED = auto()


class Run(Value):
    ref: Ref  # names its quarantine and its generation too
    number: int
    phase: Phase = Phase.PREFLIGHT
    files: tuple[Entry, ...] = ()
    rows_read: int = 0
    sources: dict[str, dict[Disposition, int]] = Field(default_factory=dict)
    offered: int = 0  # profiles
    chats_found: bool = True  # saved ones, which say what project a call belongs to
    newest_fact: float = 0
    manifest_seen: str = ""  # the digest that cutover expects to find
    key_seen: str = ""  # stands for the key that made the references of the staged facts
    former_store: str | None = None  # the store that the generation replaces
    cut_over_at: float = 0
    custody: Custody = Custody.RETAINED
    revision: int = 0  # of the custody
    export_receipt: Ref | None = None
    export_waiver: Ref | None = None
    challenge: Ref | None = None
    challenged_at: float = 0
    deletion_receipt: Ref | None = None

    def reached(self, phase: Phase) -> bool:
        return list(Phase).index(self.phase) >= list(Phase).index(phase)

    @property
    def source(self) -> str:
        """The same wherever these files are migrated."""
        return digest(
            str(self.number), *(each.sha256 for each in self.files if each.holds_data and each.size)
        )

    @property
    def counts(self) -> dict[str, int]:
        total = sum(map(Counter, self.sources.values()), Counter[Disposition]())
        return {disposition: total[disposition] for disposition in Disposition}


def home(state: State) -> Path:
    return state.folder / "migration"


def folder_of(state: State, run: Run) -> Path:
    return home(state) / f"own-{run.ref}"  # the original plugin has its own runs here


def all_runs(state: State) -> list[Run]:
    """The oldest first."""
    try:
        runs = [Run.model_validate_json(path.read_bytes()) for path in home(state).glob("own-*/run.json")]
    except ValidationError:
        raise Refusal(Reason.FILE_UNUSABLE, "A run.json in state/migration is damaged.") from None
    return sorted(runs, key=lambda run: run.number)


def unfinished(state: State) -> Run | None:
    """The manifest is the commit point, so it may be one step ahead of the run's own record."""
    run = next((run for run in all_runs(state) if run.phase is not Phase.COMPLETED), None)
    manifest = run and read_manifest(state.manifest)
    if run and manifest and manifest.generation == run.ref:
        return run.model_copy(update={"phase": Phase.CUTOVER_COMMITTED})
    return run


def key_in_force(state: State) -> str:
    """A restore may bring another install's key."""
    return keyed(read_names(state).key, "migration") if state.opaque_key.exists() else ""


def save(state: State, run: Run, **changes: Any) -> Run:
    run = run.model_copy(update=changes)
    write_whole(folder_of(state, run) / "run.json", run.canonical().encode())
    return run


@contextmanager
def exclusive(state: State) -> Iterator[None]:
    """One command at a time. SQLite's lock works on every system, and ends with its process."""
    if not state.folder.is_dir():
        raise Refusal(Reason.NOTHING_TO_MIGRATE, "The folder does not exist.")
    home(state).mkdir(mode=0o700, exist_ok=True)
    with closing(connect(home(state) / "lock", "rwc")) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise Refusal(Reason.MIGRATION_BUSY) from None
        yield


def summary(state: State) -> dict[str, object]:
    """For the dashboard and `migration-inspect`. Read-only, with no path and no quarantine's identity."""
    try:
        runs, files, store = all_runs(state), legacy_files(state), state.store
        current = unfinished(state)
        rekeyed = (
            current and current.phase is Phase.AWAITING_CUTOVER and current.key_seen != key_in_force(state)
        )
    except Refusal as refusal:
        repair = f"migration-confirm-cutover --confirm {CUTOVER_WORD}"
        repairable = refusal.reason is Reason.MANIFEST_INVALID
        return _advice("blocked", str(refusal), repair if repairable else None) | {"quarantines": []}
    run = current or (runs[-1] if runs and not files else None)
    done = [each for each in runs if each.phase is Phase.COMPLETED]
    step = _next_step(current, bool(files), done)
    if rekeyed:
        step = _advice(Phase.AWAITING_CUTOVER, REKEYED, "migration-resume")
    return step | {
        "store_authority": "manifest" if store.parent == state.generations else "pre_cutover",
        "legacy_files": len(files),
        "phases": [phase for phase in Phase if run and run.reached(phase)],
        "rows_read": run.rows_read if run else 0,
        "disposition_counts": run.counts if run else {},
        "guidance_offered": run.offered if run else 0,
        "quarantines": [custody_reply(each) for each in done],
    }


def custody_reply(run: Run) -> dict[str, object]:
    return {
        "state": run.custody,
        "files": len(run.files),
        "bytes": sum(entry.size for entry in run.files),
        "exported": bool(run.export_receipt),
        "export_waived": bool(run.export_waiver),
    }


def _next_step(current: Run | None, files: bool, done: list[Run]) -> dict[str, object]:
    if current and current.phase is Phase.AWAITING_CUTOVER:
        message = "The migration is ready. Confirm it to take in the old data and remove the plain files."
        if not current.chats_found:
            message += (
                " No saved chats were found, so its calls will count towards no project."
                " If there are some, first run migration-resume --chats-dir DIR."
            )
        return _advice(current.phase, message, f"migration-confirm-cutover --confirm {CUTOVER_WORD}")
    if current:
        return _advice(current.phase, "A migration is running, or was interrupted.", "migration-resume")
    if files:
        message = "The original plugin's data is still here, unencrypted. Nothing of it is in use yet."
        return _advice("not_started", message, "migration-start")
    if any(run.custody is Custody.DELETING for run in done):
        return _advice(
            Phase.COMPLETED, "A quarantine's deletion was interrupted.", "quarantine-delete resume"
        )
    if any(run.custody is Custody.RETAINED for run in done):
        return _advice(Phase.COMPLETED, "Migrated. The original's files are in the encrypted quarantine.")
    if done:
        return _advice(Phase.COMPLETED, "Migrated. The original's files have been deleted.")
    return _advice("not_needed", "There is no data of the original plugin here.")


def _advice(state: str, message: str, subcommand: str | None = None) -> dict[str, object]:
    command = subcommand and f"python scripts/a0_local_authority.py {subcommand}"
    return {"state": state, "message": message, "next_command": command}
