"""Searches as the dashboard shows them: the latest jobs, the budget, and the worker's set-up."""

from ..lifecycle.change import Situation
from ..lifecycle.searching import day_left
from ..reasons import Reason
from ..search.budget import Cost, day_cap, job_cap
from ..search.environment import Status
from ..search.report import Report
from ..store import facts, jobs, ledger, spending
from ..store.database import Database
from ..store.jobs import Job

JOBS = 20


def recent_jobs(db: Database, project: str) -> list[dict[str, object]]:
    """The newest first."""
    return [_job(db, job) for job in jobs.recent(db, project, JOBS)]


def budget(situation: Situation) -> dict[str, object]:
    """For the whole install. A day is a UTC date."""
    db, settings, now = situation.db, situation.settings, situation.now
    return {
        "job_cap": job_cap(settings)._asdict(),
        "day_cap": day_cap(settings)._asdict(),
        "day_spent": Cost(*spending.spent(db, "day", facts.day(now)))._asdict(),
        "day_left": day_left(db, settings, now)._asdict(),
    }


def worker_setup(status: Status) -> dict[str, object]:
    return {"state": status.state, "step": status.step, "progress": status.progress}


def _job(db: Database, job: Job) -> dict[str, object]:
    report = ledger.get(db, Report, job.report) if job.report else Report()
    candidate, replay = report.candidate, report.replay
    return {
        "job_ref": job.ref,
        "pool_ref": job.pool,
        "state": job.state,
        "attempts": job.attempt,
        "queued_at": job.queued_at,
        "reason_code": job.reason,
        "message": job.reason and Reason(job.reason).sentence,  # type: ignore[call-arg]
        "notes": [{"reason_code": note, "message": note.sentence} for note in report.notes],
        "analysis": report.analysis if report.findings else None,
        "findings": [dict(finding) for finding in report.findings],
        "engine": candidate and candidate.engine,
        "guidance": candidate and candidate.profile.guidance,
        "disposition": replay.disposition if replay else candidate and "review_only",
        "replay_reason": replay and replay.reason,
        "gepa_plays": report.plays,
        "spent": Cost(*spending.spent(db, "job", job.ref))._asdict(),
    }
