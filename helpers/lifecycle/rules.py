"""A person's say over the rules: proposing a choice of their own, and banning one."""

from pydantic import Field, field_validator

from ..evidence.kinds import Kind
from ..guidance.catalogue import RULES
from ..guidance.profile import Choice, Profile, compose
from ..reasons import Reason, Refusal
from ..search.candidate import Candidate, Engine
from ..search.report import Report
from ..store import decisions, jobs, ledger, pools
from ..store.jobs import JobState
from ..store.pools import Pool, Slot
from ..values import Value
from .change import Asked, Change
from .experiments import interrupt, objection, running_trial, waiting_proposal
from .records import Proposal


class OneRule(Value):
    rule: str

    @field_validator("rule")
    @classmethod
    def _known(cls, rule: str) -> str:
        return compose([Choice(rule=rule)]).rules[0].rule


class OwnRules(Value):
    """The whole profile, not an addition to the active one."""

    rules: tuple[Choice, ...] = Field(min_length=1)

    @field_validator("rules")
    @classmethod
    def _allowed(cls, rules: tuple[Choice, ...]) -> tuple[Choice, ...]:
        return compose(rules).rules


def replaced_candidate(asked: Asked) -> str | None:
    running, slots = running_trial(asked.db, asked.pool.ref), asked.slots
    if Slot.ACTIVATION in slots:
        raise Refusal(Reason.AWAITING_ACTIVATION)
    if running and not running[1].is_monitor:
        raise Refusal(Reason.SLOT_CONFLICT)
    return slots.get(Slot.CANDIDATE)


def replaced_work(asked: Asked) -> str | None:
    """The waiting proposal or the open search that a person's own proposal takes the place of."""
    job = jobs.open_job(asked.db, asked.pool.ref)
    return replaced_candidate(asked) or (job.ref if job else None)


def propose(change: Change) -> Reason:
    """It is judged on the mistakes that its new rules target, by a replay and a trial like any other."""
    db, pool = change.db, change.pool
    active = ledger.get(db, Profile, pool.profile)
    profile = compose(change.chosen(OwnRules).rules).keeping_patch_of(active)
    if profile == active:
        raise Refusal(Reason.ALREADY_SO)
    targets: set[Kind] = {
        kind for choice in profile.rules if choice not in active.rules for kind in RULES[choice.rule].targets
    }
    candidate = Candidate(profile=profile, targets=tuple(sorted(targets)), engine=Engine.PERSON)
    proposal = Proposal(pool=pool.ref, incumbent=pool.profile, candidate=candidate, at=change.install.now)
    if reason := objection(change.install, pool, proposal):
        raise Refusal(reason)
    if job := jobs.open_job(db, pool.ref):
        jobs.move(db, job.ref, JobState.CANCELLED, change.install.now, Reason.CANCELLED)
    pools.clear(db, pool.ref, Slot.CANDIDATE)
    pools.forget_tried(db, pool.ref, profile)
    jobs.add(db, pool, change.install.now, report=ledger.put(db, Report(candidate=candidate)))
    return Reason.REPLAY_QUEUED


def ban(change: Change) -> Reason:
    """Whatever uses the rule goes, in pinned chats too."""
    db, install, project = change.db, change.install, change.project
    if not decisions.set_ban(db, project, change.chosen(OneRule).rule, True):
        raise Refusal(Reason.ALREADY_SO)
    for pool in pools.pools_of(db, project):
        _purge(change, pool)
    for scope in pools.scopes_of(db, project):
        if install.bans(project, scope.profile):
            followed = pools.find_pool(db, scope.pool)
            change.set_profile(scope, followed.profile if followed else pools.NULL_REF)
    return Reason.BANNED


def unban(change: Change) -> Reason:
    if not decisions.set_ban(change.db, change.project, change.chosen(OneRule).rule, False):
        raise Refusal(Reason.ALREADY_SO)
    return Reason.UNBANNED


def _purge(change: Change, pool: Pool) -> None:
    db, install = change.db, change.install
    if running := running_trial(db, pool.ref):
        arms = running[1].treated, running[1].control
        if any(install.bans(pool.project, profile) for profile in arms):
            interrupt(change, pool, restage=False)
    if pool.activation and install.bans(pool.project, pool.profile):
        change.set_activation(pool, install.before(pool.project, pool.activation)[0])
        change.report(Reason.ROLLED_BACK, pool.activation)
    waiting = waiting_proposal(db, pool)
    if waiting and objection(install, pool, ledger.get(db, Proposal, waiting)):
        pools.clear(db, pool.ref, Slot.CANDIDATE, Slot.ACTIVATION)
