"""The transitions that start and end trials and monitors."""

from typing import Literal

from ..evidence.kinds import Kind
from ..guidance.profile import Profile
from ..reasons import Reason, Refusal
from ..store import evidence, fixtures, ledger, pools, trials
from ..store.database import Database
from ..store.pools import Pool, Slot
from ..trials.assignment import commitment
from ..trials.budget import PastTrial, trial_alpha
from ..trials.plan import ALPHA, Purpose, make_plan
from ..trials.sequential import Verdict, verdict
from ..trials.watch import start_watch
from ..values import Value
from .change import Asked, Change, Situation
from .records import Activation, Approval, Conclusion, Proposal, Trial

REMEMBERED_TRIALS = 500  # far more than the error budget allows within its window


class TrialOptions(Value):
    kind: Literal["authoritative", "diagnostic"] = "authoritative"


DIAGNOSTIC = TrialOptions(kind="diagnostic")  # it can activate nothing, so it spends no error budget


def next_alpha(install: Situation, project: str) -> float | None:
    """The error rate that the project's next trial may use. None while its budget is spent."""
    db, past = install.db, []
    for ref, conclusion in trials.trials_of(db, project, REMEMBERED_TRIALS):
        trial = ledger.get(db, Trial, ref)
        if trial.spends_alpha:
            passed = bool(conclusion and ledger.get(db, Conclusion, conclusion).passed)
            past.append(PastTrial(trial.started_at, trial.plan.alpha, passed))
    return trial_alpha(ALPHA[install.settings.automation.risk_profile], past, install.now)


def objection(install: Situation, pool: Pool, proposal: Proposal) -> Reason | None:
    """Why a proposal may not reach a live message, as things stand now."""
    profile = proposal.candidate.profile
    if proposal.incumbent != pool.profile:
        return Reason.CANDIDATE_STALE
    if install.bans(pool.project, profile):
        return Reason.RULE_BANNED
    if profile.patch and not ledger.has(install.db, Approval(project=pool.project, patch=profile.patch)):
        return Reason.PATCH_UNAPPROVED
    if fixtures.any_withdrawn(install.db, proposal.candidate.fixtures):
        return Reason.EVIDENCE_STALE
    return (
        Reason.GUIDANCE_TOO_LONG
        if len(profile.guidance) > install.settings.prompt.max_injected_chars
        else None
    )


def waiting_proposal(db: Database, pool: Pool) -> str | None:
    """The proposal that waits for its activation, or else for its trial."""
    slots = pools.slots(db, pool.ref)
    if Slot.ACTIVATION in slots:
        return ledger.get(db, Trial, ledger.get(db, Conclusion, slots[Slot.ACTIVATION]).trial).proposal
    return slots.get(Slot.CANDIDATE)


def outdated(install: Situation, pool: Pool) -> Reason | None:
    """Why what waits can go no further. A pass must also hold under thresholds that were tightened since."""
    db, settings = install.db, install.settings
    if conclusion := pools.slots(db, pool.ref).get(Slot.ACTIVATION):
        ref = ledger.get(db, Conclusion, conclusion).trial
        plan = ledger.get(db, Trial, ref).plan
        strictest = {
            "alpha": min(plan.alpha, ALPHA[settings.automation.risk_profile]),
            "min_per_arm": max(plan.min_per_arm, settings.prompt_optimization.canary_min_observations),
        }
        if verdict(plan.model_copy(update=strictest), trials.tally(db, ref)) is not Verdict.PASSED:
            return Reason.THRESHOLDS_TIGHTENED
    proposal = waiting_proposal(db, pool)
    return objection(install, pool, ledger.get(db, Proposal, proposal)) if proposal else None


# What each action can be aimed at.


def waiting(asked: Asked) -> str:
    return asked.slots.get(Slot.ACTIVATION) or asked.slot(Slot.CANDIDATE, Reason.NO_CANDIDATE)


def triable(asked: Asked) -> str:
    if asked.slots.keys() - {Slot.CANDIDATE}:
        raise Refusal(Reason.SLOT_CONFLICT)
    ref = asked.slot(Slot.CANDIDATE, Reason.NO_CANDIDATE)
    if reason := outdated(asked.install, asked.pool):
        raise Refusal(reason)
    if asked.options != DIAGNOSTIC and next_alpha(asked.install, asked.project) is None:
        raise Refusal(Reason.ERROR_BUDGET_SPENT)
    return ref


def passed(asked: Asked) -> str:
    ref = asked.slot(Slot.ACTIVATION, Reason.PASSED_TRIAL_REQUIRED)
    if Slot.ROLLBACK in asked.slots:
        raise Refusal(Reason.STEP_PENDING)
    if reason := outdated(asked.install, asked.pool):
        raise Refusal(reason)
    return ref


def running(asked: Asked, *purposes: Purpose) -> str:
    found = running_trial(asked.db, asked.pool.ref)
    if found is None or (purposes and found[1].plan.purpose not in purposes):
        raise Refusal(Reason.NOT_RUNNING)
    return found[0]


def monitor(asked: Asked) -> str:
    return running(asked, Purpose.MONITOR, Purpose.ALARM)


def requalification(asked: Asked) -> str:
    return running(asked, Purpose.ALARM, Purpose.REQUALIFICATION)


def in_force(asked: Asked) -> str:
    if asked.pool.activation is None:
        raise Refusal(Reason.NOTHING_ACTIVE)
    return asked.pool.activation


def recheckable(asked: Asked) -> str:
    found = running_trial(asked.db, asked.pool.ref)
    if found and found[1].plan.purpose is Purpose.ALARM:
        raise Refusal(Reason.SLOT_CONFLICT)
    if Slot.ROLLBACK in asked.slots:
        raise Refusal(Reason.STEP_PENDING)
    return in_force(asked)


# The transitions.


def dismiss(change: Change) -> Reason:
    """What a person drops is not proposed again. A pass that has gone out of date gets a new trial."""
    db, pool = change.db, change.pool
    ref, had_passed = waiting_proposal(db, pool), Slot.ACTIVATION in change.slots
    assert ref
    pools.clear(db, pool.ref, Slot.CANDIDATE, Slot.ACTIVATION)
    if change.by_person:
        pools.mark_tried(db, pool.ref, ledger.get(db, Proposal, ref).candidate.profile)
    elif had_passed:
        pools.fill(db, pool.ref, Slot.CANDIDATE, ref)
        return Reason.RETRIAL_NEEDED
    return Reason.DISMISSED


def start_trial(change: Change) -> Reason:
    db, pool, install = change.db, change.pool, change.install
    proposal = ledger.get(db, Proposal, change.target)
    if change.options == DIAGNOSTIC:
        purpose, alpha = Purpose.DIAGNOSTIC, ALPHA.get(install.settings.automation.risk_profile)
    else:
        purpose = Purpose.REQUALIFICATION if proposal.requalifies else Purpose.TRIAL
        alpha = next_alpha(install, pool.project)
    assert alpha
    pools.clear(db, pool.ref, Slot.CANDIDATE)
    pools.mark_tried(db, pool.ref, proposal.candidate.profile)
    treated = ledger.put(db, proposal.candidate.profile)
    _begin(change, pool, purpose, alpha, proposal.candidate.targets, (treated, pool.profile), change.target)
    return Reason.REQUALIFICATION_STARTED if purpose is Purpose.REQUALIFICATION else Reason.TRIAL_STARTED


def start_monitor(change: Change, pool: Pool, purpose: Purpose) -> None:
    """Compare the pool's active profile with the one that a rollback would return to."""
    assert pool.activation
    plan = ledger.get(change.db, Trial, ledger.get(change.db, Activation, pool.activation).trial).plan
    _, control = change.install.before(pool.project, pool.activation)
    alpha = ALPHA[change.install.settings.automation.risk_profile]
    _begin(change, pool, purpose, alpha, plan.targets, (pool.profile, control), None)


def recheck(change: Change) -> Reason:
    """Whether the active guidance still helps matters more than any trial, so this displaces one."""
    interrupt(change, change.pool, restage=True)
    start_monitor(change, change.pool, Purpose.ALARM)
    return Reason.MONITOR_STARTED


def conclude(change: Change) -> Reason:
    """End an experiment on the evidence so far. This changes no profile: it only asks for the change."""
    db, pool, ref = change.db, change.pool, change.target
    trial = ledger.get(db, Trial, ref)
    tally = trials.tally(db, ref)
    result = verdict(trial.plan, tally, expired=True)
    assert result
    reason = Reason.NO_HARM if result.promotes and trial.plan.no_harm else Reason[result.name]
    conclusion = _end(change, pool, ref, reason)
    if result.promotes:
        pools.fill(db, pool.ref, Slot.ACTIVATION, conclusion)
    elif trial.is_monitor and result.undoes:
        pools.fill(db, pool.ref, Slot.ROLLBACK, conclusion)
    elif trial.plan.purpose is Purpose.ALARM:  # it has proved itself on today's traffic, so that is now usual
        pools.set_watch(db, pool.ref, start_watch(trial.plan, tally))
    elif trial.proposal and result is Verdict.WOULD_PASS:
        pools.fill(db, pool.ref, Slot.CANDIDATE, trial.proposal)
    return reason


def stop(change: Change) -> Reason:
    """What a person stopped must not come back by itself."""
    pool = change.pool
    if change.by_person and ledger.get(change.db, Trial, change.target).is_monitor:
        pools.set_watch(change.db, pool.ref, ledger.get(change.db, Activation, in_force(change)).watch)
    interrupt(change, pool, restage=not change.by_person)
    return Reason.TRIAL_STOPPED


def interrupt(change: Change, pool: Pool, restage: bool) -> None:
    """End the pool's experiment, if it has one, without a verdict."""
    if running := running_trial(change.db, pool.ref):
        ref, trial = running
        _end(change, pool, ref, Reason.TRIAL_STOPPED)
        if restage and trial.proposal:
            pools.fill(change.db, pool.ref, Slot.CANDIDATE, trial.proposal)


def running_trial(db: Database, pool: str) -> tuple[str, Trial] | None:
    ref = pools.slots(db, pool).get(Slot.EXPERIMENT)
    return (ref, ledger.get(db, Trial, ref)) if ref else None


def _begin(
    change: Change,
    pool: Pool,
    purpose: Purpose,
    alpha: float,
    targets: tuple[Kind, ...],
    arms: tuple[str, str],
    proposal: str | None,
) -> None:
    db, install, settings = change.db, change.install, change.install.settings
    treated, control = (ledger.get(db, Profile, arm) for arm in arms)
    plan = make_plan(
        purpose,
        targets,
        evidence.history(db, pool),
        alpha=alpha,
        opening_share=settings.prompt_optimization.canary_percentage / 100,
        min_per_arm=settings.prompt_optimization.canary_min_observations,
        no_harm=treated.guidance == control.guidance,
    )
    trial = Trial(
        pool=pool.ref,
        pool_revision=pool.revision,
        treated=arms[0],
        control=arms[1],
        proposal=proposal,
        plan=plan,
        key_commitment=commitment(install.keys.assignment),
        holder=change.grant.holder,
        started_at=install.now,
    )
    ref = ledger.put(db, trial, treated=trial.treated, control=trial.control, proposal=proposal)
    trials.add_trial(db, ref, pool.project)
    pools.fill(db, pool.ref, Slot.EXPERIMENT, ref)


def _end(change: Change, pool: Pool, trial: str, reason: Reason) -> str:
    db = change.db
    conclusion = ledger.put(db, Conclusion(trial=trial, reason=reason, at=change.install.now), trial=trial)
    trials.conclude(db, trial, conclusion)
    pools.clear(db, pool.ref, Slot.EXPERIMENT)
    return conclusion
