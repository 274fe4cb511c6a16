"""The transitions that change which profile chats are given."""

from ..reasons import Reason, Refusal
from ..store import ledger, pools, trials
from ..store.pools import NULL_REF, Slot
from ..trials.plan import Purpose
from ..trials.watch import start_watch
from ..values import Ref, Value
from .change import Asked, Change
from .experiments import interrupt, start_monitor
from .records import Activation, Conclusion, Trial


class PinOptions(Value):
    profile: Ref | None = None  # by default, the one that the chat has


def unenrolled(asked: Asked) -> None:
    if pools.find_scope(asked.db, asked.ref):
        raise Refusal(Reason.ALREADY_SO)


def genesis(change: Change) -> Reason:
    pools.add_scope(change.db, change.ref, change.project)
    return Reason.GENESIS


def adopt(change: Change) -> Reason:
    """A chat that a person has changed is left alone, unless it has moved to where its rule is banned."""
    if change.scope.held and not change.install.bans(change.project, change.scope.profile):
        raise Refusal(Reason.REVISION_CONFLICT)
    return follow(change)


def follow(change: Change) -> Reason:
    pool = pools.find_pool(change.db, change.scope.pool)
    change.set_profile(change.scope, pool.profile if pool else NULL_REF)
    return Reason.UNPINNED if change.by_person else Reason.ADOPTED


def activate(change: Change) -> Reason:
    db, pool, passed = change.db, change.pool, change.target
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
    """Undo the activation in force. The only way is back, and pinned chats stay as they are."""
    pool = change.pool
    pinned_to_it = [
        s for s in pools.scopes_of(change.db, pool.project) if s.held and s.profile == pool.profile
    ]
    if pinned_to_it and Slot.ROLLBACK in change.slots:
        change.report(Reason.PINNED_RULE_FAILED, change.target)
    interrupt(change, pool, restage=False)
    change.set_activation(pool, change.install.before(pool.project, change.target)[0])
    return Reason.ROLLED_BACK


def chat_activation(asked: Asked) -> str:
    """The activation that the chat's profile comes from. For a pinned chat it may no longer be in force."""
    profile, pool = asked.scope.profile, asked.found_pool
    if profile == NULL_REF:
        raise Refusal(Reason.NOTHING_ACTIVE)
    lineage = asked.install.lineage(asked.project, pool.activation if pool else None)
    in_force = (ref for ref, each in lineage if ref and each == profile)
    return next(in_force, None) or ledger.sources(asked.db, Activation, "profile", profile)[-1]


def roll_back_chat(change: Change) -> Reason:
    change.set_profile(change.scope, change.install.before(change.project, change.target)[1], held=True)
    return Reason.CHAT_ROLLED_BACK


def pinnable(asked: Asked) -> None:
    """Only to no guidance, or to what passed a trial here and has not been rolled back."""
    scope, pool = asked.scope, asked.found_pool
    wanted = _wanted(asked)
    if scope.held and wanted == scope.profile:
        raise Refusal(Reason.ALREADY_SO)
    proven = asked.install.lineage(asked.project, pool.activation if pool else None)
    if wanted not in (profile for _, profile in proven):
        raise Refusal(Reason.PASSED_TRIAL_REQUIRED)


def pin(change: Change) -> Reason:
    change.set_profile(change.scope, _wanted(change), held=True)
    return Reason.PINNED


def pinned(asked: Asked) -> None:
    if not asked.scope.held:
        raise Refusal(Reason.NOT_PINNED)


def _wanted(asked: Asked) -> str:
    return (asked.options.profile if isinstance(asked.options, PinOptions) else None) or asked.scope.profile
