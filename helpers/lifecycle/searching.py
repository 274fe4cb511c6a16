"""When a pool searches for better guidance, and how a candidate gets into its slot."""

from functools import partial

from ..guidance.profile import Profile
from ..reasons import Reason
from ..search import heuristic
from ..search.candidate import Candidate
from ..settings import Settings
from ..store import decisions, evidence, ledger, offers, pools
from ..store.database import Database
from ..store.ledger import Event
from ..store.pools import Pool, Slot
from ..trials.plan import hopeless
from .change import Install
from .records import Activation, Proposal, Trial


def messages_needed(db: Database, settings: Settings, pool: Pool) -> int:
    schedule = settings.optimization
    return max(
        schedule.auto_optimize_interval_messages - pool.unsearched,
        schedule.min_samples_for_promotion - evidence.count_samples(db, pool),
        0,
    )


def search_waits_for(db: Database, settings: Settings, pool: Pool, now: float) -> Reason | None:
    if messages_needed(db, settings, pool):
        return Reason.NEEDS_MESSAGES
    if (
        pool.searched_at is not None
        and 0 <= now - pool.searched_at < settings.optimization.cooldown_hours * 3600
    ):
        return Reason.COOLDOWN
    return Reason.HOPELESS if hopeless(evidence.history(db, pool)) else None


def is_allowed(db: Database, settings: Settings, pool: Pool, profile: Profile) -> bool:
    return (
        len(profile.guidance) <= settings.prompt.max_injected_chars
        and profile.guidance != ledger.get(db, Profile, pool.profile).guidance
        and not decisions.uses_banned_rule(db, pool.project, profile)
        and not pools.was_tried(db, pool.ref, profile)
    )


def search(install: Install, pool: Pool) -> None:
    """Stage what the project has proven on another model, what was offered to it, or else something new."""
    db, allowed = install.db, partial(is_allowed, install.db, install.settings, pool)
    for other in pools.pools_of(db, pool.project):
        if other.activation and other.chat == pool.chat and not pool.activation:
            proven = _candidate_of(db, other.activation)
            if allowed(proven.profile):
                return publish(install, pool, proven, requalifies=other.activation)
    for ref in offers.made_to(db, pool):
        if allowed((offered := ledger.get(db, Candidate, ref)).profile):
            return publish(install, pool, offered)
    incumbent = ledger.get(db, Profile, pool.profile)
    if candidate := heuristic.propose(evidence.safe_view(db, pool), incumbent, allowed):
        return publish(install, pool, candidate)
    return pools.mark_searched(db, pool.ref, None)


def publish(install: Install, pool: Pool, candidate: Candidate, requalifies: str | None = None) -> None:
    db, now = install.db, install.now
    proposal = Proposal(
        pool=pool.ref, incumbent=pool.profile, candidate=candidate, requalifies=requalifies, at=now
    )
    ref = ledger.put(db, proposal, incumbent=pool.profile, requalifies=requalifies)
    pools.fill(db, pool.ref, Slot.CANDIDATE, ref)
    pools.mark_searched(db, pool.ref, now)
    ledger.add_event(db, Event(project=pool.project, reason=Reason.CANDIDATE_STAGED, about=ref, at=now))


def _candidate_of(db: Database, activation: str) -> Candidate:
    proposal = ledger.get(db, Trial, ledger.get(db, Activation, activation).trial).proposal
    assert proposal
    return ledger.get(db, Proposal, proposal).candidate
