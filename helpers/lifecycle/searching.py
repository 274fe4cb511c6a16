"""When a pool searches for better guidance, and what it may propose."""

from itertools import takewhile

from ..guidance.profile import Profile
from ..reasons import Reason, Refusal
from ..search import heuristic
from ..search.budget import Cost, day_cap, job_cap
from ..search.candidate import Candidate
from ..search.heuristic import Allowed
from ..settings import Settings
from ..store import decisions, evidence, facts, jobs, ledger, offers, pools, spending
from ..store.database import Database
from ..store.jobs import Job, JobState
from ..store.pools import Pool
from ..trials.plan import hopeless
from ..values import digest
from .change import Asked, Change, Install
from .records import Activation, Proposal, Trial
from .rules import replaced_candidate

MOST_DOUBLINGS = 5


def messages_needed(db: Database, settings: Settings, pool: Pool) -> int:
    schedule = settings.optimization
    return max(
        schedule.auto_optimize_interval_messages - pool.unsearched,
        schedule.min_samples_for_promotion - evidence.count_samples(db, pool),
        0,
    )


def cooldown_seconds(db: Database, settings: Settings, pool: Pool) -> float:
    """Doubled for each search in a row that paid for calls and failed, as the next one probably would."""
    latest = jobs.searches_of(db, pool, MOST_DOUBLINGS)
    failed = takewhile(lambda job: job.state == JobState.FAILED, latest)
    wasted = sum(Cost(*spending.spent(db, "job", job.ref)).calls > 0 for job in failed)
    return settings.optimization.cooldown_hours * 3600 * (1 << wasted)


def cooling_down(db: Database, settings: Settings, pool: Pool, now: float) -> bool:
    since = pool.searched_at
    return since is not None and 0 <= now - since < cooldown_seconds(db, settings, pool)


def search_waits_for(db: Database, settings: Settings, pool: Pool, now: float) -> Reason | None:
    if job := jobs.open_job(db, pool.ref):
        if job.state == JobState.RUNNING:
            return Reason.SEARCHING
        return Reason.WORK_ENQUEUED if affordable(db, settings, job, now) else Reason.DAY_BUDGET_SPENT
    if messages_needed(db, settings, pool):
        return Reason.NEEDS_MESSAGES
    if cooling_down(db, settings, pool, now):
        return Reason.COOLDOWN
    return Reason.HOPELESS if hopeless(evidence.history(db, pool)) else None


def day_left(db: Database, settings: Settings, now: float) -> Cost:
    return day_cap(settings).less(Cost(*spending.spent(db, "day", facts.day(now))))


def affordable(db: Database, settings: Settings, job: Job, now: float) -> bool:
    """A job starts only with its whole budget, or it might spend on a candidate that it cannot replay."""
    return (
        job_cap(settings).less(Cost(*spending.spent(db, "job", job.ref))).within(day_left(db, settings, now))
    )


def allowed_in(db: Database, settings: Settings, pool: Pool) -> Allowed:
    """The test holds no connection, so another thread may use it."""
    used = pools.tried(db, pool.ref) | {digest(ledger.get(db, Profile, pool.profile).guidance)}
    banned, longest = decisions.banned(db, pool.project), settings.prompt.max_injected_chars
    return lambda profile: (
        len(profile.guidance) <= longest
        and digest(profile.guidance) not in used
        and banned.isdisjoint(choice.rule for choice in profile.rules)
    )


def from_elsewhere(db: Database, pool: Pool, allowed: Allowed) -> tuple[Candidate, str | None] | None:
    """What the project has proven on another model, with that activation, or else what was offered to it."""
    found: list[tuple[Candidate, str | None]] = [
        (_candidate_of(db, other.activation), other.activation)
        for other in pools.pools_of(db, pool.project)
        if other.activation and other.chat == pool.chat and not pool.activation
    ]
    found += [(ledger.get(db, Candidate, ref), None) for ref in offers.made_to(db, pool)]
    return next((each for each in found if allowed(each[0].profile)), None)


def search(install: Install, pool: Pool) -> None:
    """The scheduled search. With nothing to look for it queues no job, and starts no cooldown."""
    db = install.db
    allowed, incumbent = allowed_in(db, install.settings, pool), ledger.get(db, Profile, pool.profile)
    if from_elsewhere(db, pool, allowed) or heuristic.propose(
        evidence.safe_view(db, pool), incumbent, allowed
    ):
        _queue(install, pool)
    else:
        pools.mark_searched(db, pool.ref, None)


def searchable(asked: Asked) -> None:
    if jobs.open_job(asked.db, asked.pool.ref):
        raise Refusal(Reason.JOB_OPEN)
    if replaced_candidate(asked):
        raise Refusal(Reason.PROPOSAL_WAITING)


def open_job(asked: Asked) -> str:
    if job := jobs.open_job(asked.db, asked.pool.ref):
        return job.ref
    raise Refusal(Reason.NO_OPEN_JOB)


def enqueue(change: Change) -> Reason:
    """A search now, whatever the schedule says."""
    _queue(change.install, change.pool)
    return Reason.WORK_ENQUEUED


def cancel(change: Change) -> Reason:
    jobs.move(change.db, change.target, JobState.CANCELLED, change.install.now, Reason.CANCELLED)
    return Reason.CANCELLED


def _queue(install: Install, pool: Pool) -> None:
    jobs.add(install.db, pool, install.now)
    pools.mark_searched(install.db, pool.ref, install.now)


def _candidate_of(db: Database, activation: str) -> Candidate:
    proposal = ledger.get(db, Trial, ledger.get(db, Activation, activation).trial).proposal
    assert proposal
    return ledger.get(db, Proposal, proposal).candidate
