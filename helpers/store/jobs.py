"""The queue of searches. A pool has at most one that is open."""

import secrets
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from ..reasons import Reason
from ..tasks.edits import FEWEST_PLAYS, PLAYS
from ..values import Ref, Value
from . import ledger
from .database import Database
from .pools import Pool

_OPEN = "state IN ('queued', 'running')"
_HELD = "ref = ? AND attempt = ? AND state = 'running'"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Search(Value):
    """The record that commands and events name a job by."""

    pool: Ref
    nonce: Ref
    at: float


class Job(NamedTuple):
    ref: str
    project: str
    pool: str
    incumbent: str
    state: str
    attempt: int
    queued_at: float
    due_at: float
    reason: str | None
    report: str | None
    training: str | None = None  # its record, if it trains a patch rather than searches for rules


class Training(Value):
    plays: Literal[0] | Annotated[int, Field(ge=FEWEST_PLAYS, le=10_000)] = PLAYS  # 0 only scores the seed
    seed: Ref | None = None  # a draft to start from, in place of the active patch


def add(
    db: Database, pool: Pool, now: float, training: Training | None = None, report: str | None = None
) -> None:
    """With a `report` that holds a candidate, the job only replays it."""
    ref = ledger.put(db, Search(pool=pool.ref, nonce=secrets.token_hex(16), at=now))
    job = Job(ref, pool.project, pool.ref, pool.profile, JobState.QUEUED, 0, now, now, None, report)
    job = job._replace(training=ledger.put(db, training) if training else None)
    db.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", job)


def open_jobs(db: Database) -> list[Job]:
    return [Job(*row) for row in db.execute(f"SELECT * FROM jobs WHERE {_OPEN} ORDER BY due_at")]


def open_job(db: Database, pool: str) -> Job | None:
    row = db.execute(f"SELECT * FROM jobs WHERE pool = ? AND {_OPEN}", (pool,)).fetchone()
    return Job(*row) if row else None


def recent(db: Database, project: str, limit: int) -> list[Job]:
    rows = db.execute("SELECT * FROM jobs WHERE project = ? ORDER BY rowid DESC LIMIT ?", (project, limit))
    return [Job(*row) for row in rows]


def searches_of(db: Database, pool: Pool, limit: int) -> list[Job]:
    """The pool's latest jobs for rules, the newest first."""
    sql = "SELECT * FROM jobs WHERE project = ? AND pool = ? AND training IS NULL ORDER BY rowid DESC LIMIT ?"
    return [Job(*row) for row in db.execute(sql, (pool.project, pool.ref, limit))]


def lease(db: Database, job: Job, until: float) -> Job:
    """Start a queued job's next attempt. The job that is returned carries the new token."""
    sql = "UPDATE jobs SET state = 'running', attempt = attempt + 1, due_at = ? WHERE ref = ?"
    db.execute(sql, (until, job.ref))
    return job._replace(state=JobState.RUNNING, attempt=job.attempt + 1, due_at=until)


def is_held(db: Database, job: Job) -> bool:
    return bool(db.execute(f"SELECT 1 FROM jobs WHERE {_HELD}", (job.ref, job.attempt)).fetchone())


def set_progress(db: Database, job: Job, share: float) -> bool:
    """False if the attempt has lost its job."""
    sql = f"INSERT OR REPLACE INTO job_progress SELECT ref, ? FROM jobs WHERE {_HELD}"
    return bool(db.execute(sql, (share, job.ref, job.attempt)).rowcount)


def progress(db: Database, job: Job) -> float:
    return float(db.execute("SELECT total(share) FROM job_progress WHERE job = ?", (job.ref,)).fetchone()[0])


def renew(db: Database, job: Job, until: float) -> None:
    db.execute(f"UPDATE jobs SET due_at = ? WHERE {_HELD}", (until, job.ref, job.attempt))


def move(
    db: Database, ref: str, state: JobState, at: float, reason: Reason, report: str | None = None
) -> None:
    sql = "UPDATE jobs SET state = ?, due_at = ?, reason = ?, report = ? WHERE ref = ?"
    db.execute(sql, (state, at, reason, report, ref))
