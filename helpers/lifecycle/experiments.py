"""The transitions that start and end trials and monitors."""

from ..authority.grants import Holder
from ..evidence.kinds import Kind
from ..reasons import Reason, Refusal
from ..store import evidence, ledger, pools, trials
from ..store.database import Database
from ..store.pools import Pool, Slot
from ..trials.assignment import commitment
from ..trials.budget import PastTrial, trial_alpha
from ..trials.plan import ALPHA, Purpose, make_plan
from ..trials.sequential import verdict
from .change import Change, Situation
from .records import Activation, Conclusion, Proposal, Trial

REMEMBERED_TRIALS = 500  # far more than the error budget allows within its window


def next_alpha(install: Situation, project: str) -> float | None:
    """The error rate that the project's next trial may use. None while its budget is spent."""
    db, past = install.db, []
    for ref, conclusion in trials.trials_of(db, project, REMEMBERED_TRIALS):
        trial = ledger.get(db, Trial, ref)
        if trial.spends_alpha:
            passed = bool(conclusion and ledger.get(db, Conclusion, conclusion).reason is Reason.PASSED)
            past.append(PastTrial(trial.started_at, trial.plan.alpha, passed))
    return trial_alpha(ALPHA[install.settings.automation.risk_profile], past, install.now)


def start_trial(change: Change) -> Reason:
    db, pool = change.db, change.pool
    ref = change.target_in(Slot.CANDIDATE, Reason.CANDIDATE_STALE)
    proposal = ledger.get(db, Proposal, ref)
    if proposal.incumbent != pool.profile:
        raise Refusal(Reason.CANDIDATE_STALE)
    if pools.slots(db, pool.ref).keys() - {Slot.CANDIDATE}:
        raise Refusal(Reason.SLOT_CONFLICT)
    alpha = next_alpha(change.install, pool.project)
    if alpha is None:
        raise Refusal(Reason.ERROR_BUDGET_SPENT)
    pools.clear(db, pool.ref, Slot.CANDIDATE)
    pools.mark_tried(db, pool.ref, proposal.candidate.profile)
    purpose = Purpose.REQUALIFICATION if proposal.requalifies else Purpose.TRIAL
    treated = ledger.put(db, proposal.candidate.profile)
    _begin(change, pool, purpose, alpha, proposal.candidate.targets, (treated, pool.profile), ref)
    return Reason.REQUALIFICATION_STARTED if proposal.requalifies else Reason.TRIAL_STARTED


def start_monitor(change: Change, pool: Pool, purpose: Purpose) -> None:
    """Compare the pool's active profile with the one that it replaced."""
    assert pool.activation
    activation = ledger.get(change.db, Activation, pool.activation)
    passed = ledger.get(change.db, Trial, activation.trial)
    alpha = ALPHA[change.install.settings.automation.risk_profile]
    _begin(change, pool, purpose, alpha, passed.plan.targets, (passed.treated, passed.control), None)


def recheck(change: Change) -> Reason:
    """Whether the active guidance still helps matters more than any trial, so this displaces one."""
    if change.target is None or change.target != change.pool.activation:
        raise Refusal(Reason.ANCESTRY_MISMATCH)
    interrupt(change, change.pool, restage=True)
    start_monitor(change, change.pool, Purpose.ALARM)
    return Reason.MONITOR_STARTED


def conclude(change: Change) -> Reason:
    """End an experiment on the evidence so far. This changes no profile: it only asks for the change."""
    db, pool = change.db, change.pool
    ref = change.target_in(Slot.EXPERIMENT, Reason.SLOT_CONFLICT)
    trial = ledger.get(db, Trial, ref)
    result = verdict(trial.plan, trials.tally(db, ref), expired=True)
    assert result
    conclusion = _end(change, pool, ref, Reason[result.name])
    if result.promotes:
        pools.fill(db, pool.ref, Slot.ACTIVATION, conclusion)
    elif trial.is_monitor and result.undoes:
        pools.fill(db, pool.ref, Slot.ROLLBACK, conclusion)
    return Reason[result.name]


def stop(change: Change) -> Reason:
    change.target_in(Slot.EXPERIMENT, Reason.SLOT_CONFLICT)
    # What a person stopped must not come back by itself.
    interrupt(change, change.pool, restage=change.grant.holder is not Holder.PERSON)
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
    plan = make_plan(
        purpose,
        targets,
        evidence.history(db, pool),
        alpha=alpha,
        opening_share=settings.prompt_optimization.canary_percentage / 100,
        min_per_arm=settings.prompt_optimization.canary_min_observations,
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
    if pool.activation and reason is Reason.RETAINED:
        pools.set_watch(db, pool.ref, ledger.get(db, Activation, pool.activation).watch)
    return conclusion
