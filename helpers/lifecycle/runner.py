"""The one runner. It looks at a pool as it stands and takes the next step, so a restart loses nothing."""

from typing import NamedTuple

from ..authority.grants import Holder
from ..reasons import Reason
from ..settings import Mode
from ..store import pools, trials
from ..store.database import writing
from ..store.ledger import Receipt
from ..store.pools import Pool, Slot
from ..trials.plan import Purpose
from ..trials.watch import alarmed, due
from .calibration import obstacle
from .change import Install, Situation
from .commands import act
from .experiments import next_alpha, outdated, running_trial
from .searching import search, search_waits_for


class Move(NamedTuple):
    holder: Holder
    action: str
    target: str | None = None


def advance(install: Install, ref: str) -> list[Receipt]:
    """Take every step that is due for a pool, each decided and committed under the write lock."""
    receipts: list[Receipt] = []
    while True:
        with writing(install.db):
            pool = pools.find_pool(install.db, ref)
            assert pool
            step = next_step(install, pool)
            if step is Reason.SEARCH_DUE:
                search(install, pool)
            elif isinstance(step, Move):
                holder, action, target = step
                receipts.append(act(install, holder, action, pool.project, ref, None, target))
            else:
                return receipts


def next_step(install: Situation, pool: Pool) -> Move | Reason:
    """What the pool does next, or what it waits for. Undoing comes before trying anything new."""
    slots, mode = pools.slots(install.db, pool.ref), install.settings.mode
    if install.is_bypassed(pool.project):
        return Move(Holder.STANDING, "safety_bypass") if slots or pool.activation else Reason.BYPASS_ACTIVE
    if Slot.ROLLBACK in slots:
        return Move(Holder.STANDING, "rollback", pool.activation)
    if step := _experiment_step(install, pool):
        return step
    if mode is Mode.OBSERVE:
        return Reason.OBSERVE_MODE
    held_back = obstacle(install, pool.project) if mode is Mode.AUTOPILOT else None
    if held_back is Reason.CALIBRATION_MISSING:
        return Move(Holder.AUTOPILOT, "calibration_approve")
    if outdated(install, pool):
        return Move(Holder.STANDING, "dismiss", slots.get(Slot.ACTIVATION) or slots[Slot.CANDIDATE])
    return _forward_step(install, pool, held_back)


def _forward_step(install: Situation, pool: Pool, held_back: Reason | None) -> Move | Reason:
    slots, watch = pools.slots(install.db, pool.ref), pool.watch
    autopilot = install.settings.mode is Mode.AUTOPILOT and not held_back
    if Slot.ACTIVATION in slots and autopilot:
        return Move(Holder.AUTOPILOT, "activate", slots[Slot.ACTIVATION])
    if watch and (alarmed(watch) or due(watch)):
        return Move(Holder.STANDING, "monitor_start", pool.activation)
    if Slot.ACTIVATION in slots:
        return held_back or Reason.AWAITING_ACTIVATION
    if Slot.CANDIDATE not in slots:
        return search_waits_for(install.db, install.settings, pool, install.now) or Reason.SEARCH_DUE
    if next_alpha(install, pool.project) is None:
        return Reason.ERROR_BUDGET_SPENT
    if autopilot:
        return Move(Holder.AUTOPILOT, "canary_start", slots[Slot.CANDIDATE])
    return held_back or Reason.AWAITING_REVIEW


def _experiment_step(install: Situation, pool: Pool) -> Move | Reason | None:
    running = running_trial(install.db, pool.ref)
    if running is None:
        return None
    (ref, trial), mode, watch = running, install.settings.mode, pool.watch
    if trial.verdict(trials.tally(install.db, ref), install.now):
        return Move(Holder.STANDING, "monitor_conclude" if trial.is_monitor else "canary_conclude", ref)
    if not trial.may_run(mode):
        return Move(Holder.STANDING, "canary_stop", ref)
    if watch and alarmed(watch) and trial.plan.purpose is not Purpose.ALARM:
        return Move(Holder.STANDING, "monitor_start", pool.activation)
    return Reason.MONITOR_RUNNING if trial.is_monitor else Reason.TRIAL_RUNNING
