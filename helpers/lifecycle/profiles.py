"""The transitions that change which profile chats are given."""

from ..reasons import Reason, Refusal
from ..store import ledger, pools, trials
from ..store.pools import NULL_REF, Slot
from ..trials.plan import Purpose
from ..trials.watch import start_watch
from .change import Change
from .experiments import interrupt, start_monitor
from .records import Activation, Conclusion, Trial


def genesis(change: Change) -> Reason:
    if change.scope:
        raise Refusal(Reason.REVISION_CONFLICT)
    pools.add_scope(change.db, change.grant.command.subject, change.grant.command.project)
    return Reason.GENESIS


def adopt(change: Change) -> Reason:
    """A chat that no person has changed takes its pool's profile."""
    if change.scope is None or change.scope.held:
        raise Refusal(Reason.REVISION_CONFLICT)
    change.set_profile(change.scope, change.found_pool.profile if change.found_pool else NULL_REF)
    return Reason.ADOPTED


def activate(change: Change) -> Reason:
    db, pool = change.db, change.pool
    passed = change.target_in(Slot.ACTIVATION, Reason.PASSED_TRIAL_REQUIRED)
    trial_ref = ledger.get(db, Conclusion, passed).trial
    trial = ledger.get(db, Trial, trial_ref)
    if trial.pool_revision != pool.revision:
        raise Refusal(Reason.REVISION_CONFLICT)
    activation = Activation(
        pool=pool.ref,
        profile=trial.treated,
        predecessor=pool.activation,
        trial=trial_ref,
        conclusion=passed,
        watch=start_watch(trial.plan, trials.tally(db, trial_ref)),
        at=change.install.now,
    )
    ref = ledger.put(db, activation, profile=trial.treated, predecessor=pool.activation, conclusion=passed)
    interrupt(change, pool, restage=False)
    change.set_activation(pool, ref)
    activated = pools.find_pool(db, pool.ref)
    assert activated
    start_monitor(change, activated, Purpose.MONITOR)
    return Reason.ACTIVATED


def roll_back(change: Change) -> Reason:
    """Undo the activation in force. The only way is back to the one that it replaced."""
    pool = change.pool
    if change.target is None or change.target != pool.activation:
        raise Refusal(Reason.ANCESTRY_MISMATCH)
    interrupt(change, pool, restage=False)
    change.set_activation(pool, ledger.get(change.db, Activation, change.target).predecessor)
    return Reason.ROLLED_BACK


def bypass(change: Change) -> Reason:
    """Return a whole project to no guidance. Its marker, set before this, keeps it there."""
    project = change.grant.command.project
    for pool in pools.pools_of(change.db, project):
        interrupt(change, pool, restage=False)
        change.set_activation(pool, None)
    for scope in pools.scopes_of(change.db, project):
        change.set_profile(scope, NULL_REF)
    return Reason.BYPASSED
