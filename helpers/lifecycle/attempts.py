"""A job's attempts: claiming one, paying for its calls, and what its report may change.

The caller holds the write lock, except for `budget_of`.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..evidence.summary import SafeView
from ..guidance.profile import Profile
from ..reasons import Reason
from ..replay.comparison import Disposition
from ..search.budget import Budget, Cost, Settle, Spent, day_cap, job_cap
from ..search.candidate import Engine
from ..search.heuristic import Allowed
from ..search.report import Report
from ..search.supervisor import Cancelled
from ..settings import Mode, Settings
from ..store import evidence, facts, fixtures, jobs, ledger, pools, spending
from ..store.database import Database, writing
from ..store.jobs import Job, JobState
from ..store.ledger import Event
from ..store.pools import NULL_REF, Pool, Slot
from .change import Install, Situation
from .records import Proposal
from .searching import affordable, allowed_in, from_elsewhere

RETRY_SECONDS = 60  # doubled for each attempt
PASSING = (Reason.MODEL_OUTAGE, Reason.NO_CHAT_ON_MODEL, Reason.INTERRUPTED)  # another attempt may succeed


class Attempt(NamedTuple):
    """All that a search is given. It can be used on any thread."""

    job: Job
    pool: Pool
    chats: list[str]  # the pool's, the latest first
    view: SafeView
    incumbent: Profile
    allowed: Allowed
    found: Report | None  # a candidate that needs only its replay
    requalifies: str | None


def is_wanted(install: Situation, job: Job) -> bool:
    """A search never displaces a proposal that came first, such as a person's own."""
    pool = pools.find_pool(install.db, job.pool)
    searching = install.settings.mode is not Mode.OBSERVE and not install.is_bypassed(job.project)
    free = bool(job.training) or Slot.CANDIDATE not in pools.slots(install.db, job.pool)
    return searching and free and pool is not None and pool.profile == job.incumbent


def may_start(install: Situation, job: Job) -> bool:
    waits = 0 < job.due_at - install.now <= RETRY_SECONDS * 2**job.attempt  # or the clock was set back
    due = job.state == JobState.QUEUED and not (job.attempt and waits)
    return due and affordable(install.db, install.settings, job, install.now)


def lease_end(install: Situation) -> float:
    return install.now + install.settings.scheduler.job_lease_seconds


def claim(install: Install, job: Job) -> Attempt:
    db = install.db
    pool = pools.find_pool(db, job.pool)
    assert pool
    allowed = allowed_in(db, install.settings, pool)
    # A person's proposal, or what an attempt had found, by a whole search, before an outage ended it.
    given = ledger.get(db, Report, job.report) if job.report else Report()
    own = given.candidate and given.candidate.engine is Engine.PERSON
    candidate, requalifies = (not own and from_elsewhere(db, pool, allowed)) or (None, None)
    found = Report(candidate=candidate) if candidate else None
    if not found and given.candidate and Reason.MODEL_OUTAGE not in given.notes:
        found = given.model_copy(update={"reason": None})
    return Attempt(
        job=jobs.lease(db, job, lease_end(install)),
        pool=pool,
        chats=evidence.recent_chats(db, pool.ref),
        view=evidence.safe_view(db, pool),
        incumbent=ledger.get(db, Profile, pool.profile),
        allowed=allowed,
        found=found,
        requalifies=requalifies,
    )


def budget_of(db: Database, job: Job, settings: Callable[[], Settings], clock: Callable[[], float]) -> Budget:
    """What is left after the job's earlier attempts. Each reservation is committed before its call.

    `settings` gives those in force, so that a cap that is lowered meanwhile holds from the next call.
    """

    def record(most: Cost) -> Settle:
        with writing(db):
            if not jobs.is_held(db, job):
                raise Cancelled
            day = facts.day(clock())
            if not Cost(*spending.spent(db, "day", day)).plus(most).within(day_cap(settings())):
                raise Spent(Reason.DAY_BUDGET_SPENT)
            if not Cost(*spending.spent(db, "job", job.ref)).plus(most).within(job_cap(settings())):
                raise Spent(Reason.JOB_BUDGET_SPENT)
            reservation = spending.reserve(db, job.ref, day, most.tokens, most.dollars)
        return lambda used: spending.settle(db, reservation, used.tokens, used.dollars)

    return Budget(job_cap(settings()), Cost(*spending.spent(db, "job", job.ref)), record)


def finish(install: Install, job: Job, report: Report, requalifies: str | None = None) -> None:
    """End an attempt. One that has lost its lease, or is no longer wanted, changes nothing."""
    db, now = install.db, install.now
    if not (jobs.is_held(db, job) and is_wanted(install, job)):
        return
    if report.reason in PASSING and job.report and not report.candidate:  # or a person's proposal is lost
        report = ledger.get(db, Report, job.report).model_copy(update={"reason": report.reason})
    ref = ledger.put(db, report)
    if report.reason in PASSING and job.attempt <= install.settings.scheduler.max_retries:
        jobs.move(
            db, job.ref, JobState.QUEUED, now + RETRY_SECONDS * 2 ** (job.attempt - 1), report.reason, ref
        )
        return
    if report.reason is Reason.CALL_NOT_TAKEN and report.candidate:  # or an offer would return for ever
        pools.mark_tried(db, job.pool, report.candidate.profile)
    reason = report.reason or _publish(install, job, report, requalifies)
    failed = report.reason not in (
        None,
        Reason.NOTHING_TO_PROPOSE,
        Reason.PATCH_READY,
        Reason.TRAINING_NO_GAIN,
    )
    jobs.move(db, job.ref, JobState.FAILED if failed else JobState.DONE, now, reason, ref)
    about = pools.slots(db, job.pool)[Slot.CANDIDATE] if reason is Reason.CANDIDATE_STAGED else ref
    ledger.add_event(db, Event(project=job.project, reason=reason, about=about, at=now))


def _publish(install: Install, job: Job, report: Report, requalifies: str | None) -> Reason:
    """Trials start from the candidate slot alone, so nothing that its replay did not admit gets there.

    Only a pool's first guidance may be tried without a drill that covers it.
    """
    db, candidate, replay = install.db, report.candidate, report.replay
    pool = pools.find_pool(db, job.pool)
    assert pool and candidate and replay
    if not allowed_in(db, install.settings, pool)(candidate.profile):
        return Reason.CANDIDATE_STALE
    first = replay.reason == "missing_baseline" and pool.profile == NULL_REF
    if replay.disposition is not Disposition.PROMOTION_READY and not first:
        pools.mark_tried(db, pool.ref, candidate.profile)
        return (
            Reason.REPLAY_REJECTED if replay.disposition is Disposition.REJECTED else Reason.MISSING_BASELINE
        )
    if fixtures.any_withdrawn(db, candidate.fixtures):
        return Reason.EVIDENCE_STALE
    profile = candidate.profile.keeping_patch_of(ledger.get(db, Profile, pool.profile))
    proposal = Proposal(
        pool=pool.ref,
        incumbent=pool.profile,
        candidate=candidate.model_copy(update={"profile": profile}),
        report=ledger.ref_of(report),
        requalifies=requalifies,
        at=install.now,
    )
    ref = ledger.put(db, proposal, incumbent=pool.profile, report=proposal.report, requalifies=requalifies)
    pools.fill(db, pool.ref, Slot.CANDIDATE, ref)
    return Reason.CANDIDATE_STAGED
