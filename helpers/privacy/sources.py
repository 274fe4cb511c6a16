"""Reads a copy of the original's files, and says what becomes of each row."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field, ValidationError

from ..evidence.arguments import STOCK_TOOLS
from ..evidence.facts import Result
from ..guidance.profile import Choice, InvalidProfile, Profile, compose
from ..store.database import Database, connect, scalar
from .legacy import CACHES, COMPANIONS, RUNTIME, TRACES
from .runs import Disposition

PROJECTED, QUARANTINED, UNSUPPORTED, INVALID = Disposition
LATEST_VERSION = 12
OTHER = "other"  # stands for every table or file that the original is not known to have
TABLES = """
    schema_migrations legacy_imports evidence_events guidance_versions legacy_guidance_versions
    active_guidance active_guidance_revisions candidates samples objective_samples sample_manifests jobs
    optimization_jobs job_leases job_fence_counters worker_heartbeats runtime_context_state optimization_runs
    evaluations replay_audits promotion_audits prompt_snapshots prompt_artifacts active_prompt_artifacts
    prompt_activation_audits autopilot_transitions autopilot_transition_outcomes
    autopilot_candidate_approvals autopilot_candidate_considerations
    typed_records record_links domain_events activation_scopes operation_slots operator_commands work_items
    work_leases budget_ledgers budget_dimensions budget_entries
""".split()  # noqa: SIM905


class ToolCall(NamedTuple):
    chat: str
    at: float
    tool: str | None
    result: Result
    identity: int  # the same for a database row and its copy in traces.jsonl


class Guidance(NamedTuple):
    chat: str
    profile: Profile


class Rows(NamedTuple):
    source: str
    fate: ToolCall | Guidance | Disposition
    number: int = 1


class _Event(BaseModel):
    context_id: str | None = None
    event_type: str | None = None
    ts: datetime | None = None
    tool: object = None
    success: object = None
    outcome_source: object = None
    loop_iteration: object = None


class _Row(BaseModel):
    chat: str = Field(min_length=1)
    kind: str
    at: datetime


class _Rule(BaseModel):
    type: str
    max_retries: int | None = None


class _Artifact(BaseModel):
    rules: list[_Rule] = Field(min_length=1)
    expires_at: datetime | None = None


def read_rows(folder: Path, names: list[str], now: float) -> Iterator[Rows]:
    """The runtime database comes before traces.jsonl, which may repeat its events."""
    for name in sorted(names, key=lambda name: name != RUNTIME):
        path = folder / name
        is_copy = name != RUNTIME and name.startswith(Path(RUNTIME).stem)
        if name.endswith(".sqlite") and not is_copy:
            yield from _database(path, name if name == RUNTIME else "v3 store", now)
        elif name == TRACES:
            with path.open(encoding="utf-8-sig", errors="replace") as lines:
                yield from (Rows(name, _event(line)) for line in lines if line.strip())
        elif name in CACHES:
            yield _cache(path)
        elif not name.endswith(COMPANIONS):
            yield Rows(OTHER, QUARANTINED if name.endswith("manifest.json") else UNSUPPORTED)


def _cache(path: Path) -> Rows:
    """These repeat the database as free text. A row is one chat's entry, or the global one."""
    with suppress(ValueError, RecursionError):
        match saved := json.loads(path.read_bytes()):
            case {"contexts": dict(contexts)}:
                return Rows(path.name, QUARANTINED, len(contexts) + bool(saved.get("global")))
            case _:
                return Rows(path.name, UNSUPPORTED)
    return Rows(path.name, INVALID)


def _database(path: Path, label: str, now: float) -> Iterator[Rows]:
    with closing(connect(path, "rw")) as db:  # a copy, so SQLite may replay its WAL or journal
        db.text_factory = lambda text: text.decode(errors="replace")
        try:
            db.execute("PRAGMA writable_schema = ON")  # reads what is left of a truncated file
            listed = db.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
            )
            tables = [name for (name,) in listed]
        except sqlite3.DatabaseError:
            yield Rows(label, INVALID)
            return
        understood = label != RUNTIME or _version(db) <= LATEST_VERSION
        for table in tables:
            known = understood and table in TABLES
            yield from _table(db, table, f"{label}: {table if table in TABLES else OTHER}", known, now)


def _version(db: Database) -> int:
    with suppress(sqlite3.DatabaseError):
        return scalar(db, "SELECT coalesce(max(CAST(version AS INTEGER)), 0) FROM schema_migrations")
    return 0  # the oldest layout


def _table(db: Database, table: str, source: str, known: bool, now: float) -> Iterator[Rows]:
    """A table that cannot even be counted stands as one invalid row."""
    total, read, rest = None, 0, QUARANTINED if known else UNSUPPORTED
    try:
        total = scalar(db, 'SELECT count(*) FROM "{}"'.format(table.replace('"', '""')))
    except sqlite3.DatabaseError:
        rest = INVALID
    try:
        for fate in _fates(db, table, now) if known else ():
            read += 1
            yield Rows(source, fate)
    except sqlite3.DatabaseError as error:
        rest = UNSUPPORTED if error.sqlite_errorcode == sqlite3.SQLITE_ERROR else INVALID  # a missing column
    yield Rows(source, rest, 1 if total is None else max(total - read, 0))


def _fates(db: Database, table: str, now: float) -> Iterator[ToolCall | Guidance | Disposition]:
    if table == "evidence_events":
        for row in db.execute("SELECT event_json, context_id, event_type, created_at FROM evidence_events"):
            yield _event(*row)
    elif table == "active_guidance":
        rows = db.execute(
            "SELECT context_id, (SELECT metadata_json FROM guidance_versions"
            " WHERE guidance_version = active.guidance_version) FROM active_guidance AS active"
        )
        yield from (_guidance(str(chat), metadata, now) for chat, metadata in rows)


def _event(text: str, chat: object = None, kind: object = None, at: object = None) -> ToolCall | Disposition:
    """Only a name that Agent Zero ships is kept: the original also saved names that a model made up."""
    try:
        event = _Event.model_validate_json(text)
        row = _Row.model_validate(
            {"chat": chat or event.context_id, "kind": kind or event.event_type, "at": at or event.ts}
        )
    except ValidationError:
        return INVALID
    if row.kind != "tool":
        return QUARANTINED if row.kind == "loop" else UNSUPPORTED
    result = Result.UNKNOWN  # before 2.3 every call was marked as a success
    if isinstance(event.success, bool) and event.outcome_source not in (None, "", "unknown"):
        result = Result.SUCCESS if event.success else Result.FAILURE
    tool = event.tool if isinstance(event.tool, str) and event.tool in STOCK_TOOLS else None
    identity = hash((row.chat, _seconds(event.ts or row.at), str(event.tool), str(event.loop_iteration)))
    return ToolCall(row.chat, _seconds(row.at), tool, result, identity)


def _guidance(chat: str, metadata: str, now: float) -> Guidance | Disposition:
    try:
        saved = json.loads(metadata).get("guidance_artifact")
        if saved is None:
            return UNSUPPORTED  # free text, from before there were rules
        artifact, claimed = _Artifact.model_validate(saved), saved.pop("artifact_digest", None)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return INVALID
    canonical = json.dumps(saved, sort_keys=True, separators=(",", ":")).encode()
    if claimed and claimed != f"sha256:{hashlib.sha256(canonical).hexdigest()}":
        return INVALID
    if artifact.expires_at and _seconds(artifact.expires_at) <= now:
        return QUARANTINED
    try:
        return Guidance(chat, compose(map(_choice, artifact.rules)))
    except InvalidProfile:
        return UNSUPPORTED


def _choice(rule: _Rule) -> Choice:
    limited = rule.type == "retry_after_failure" and rule.max_retries is not None
    return Choice(rule=rule.type, parameters=(("max_retries", rule.max_retries or 0),) if limited else ())


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
