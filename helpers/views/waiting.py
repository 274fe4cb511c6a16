"""What a chat's learning is waiting for, and how long that may take."""

from math import ceil

from ..lifecycle.experiments import running_trial
from ..lifecycle.runner import Move, next_step
from ..lifecycle.searching import cooldown_seconds, messages_needed
from ..reasons import Reason
from ..settings import Mode
from ..store import figures, trials
from ..store.pools import Pool
from ..trials.effect import messages_to_verdict
from .question import Look, Question, Reply


def switched_off(question: Question) -> Reason | None:
    settings = question.settings
    if question.settings_problem:
        return Reason.SETTINGS_INVALID
    if not settings.enabled:
        return Reason.PLUGIN_DISABLED
    if settings.mode is not settings.automation.mode:
        return Reason.CONSENT_REQUIRED
    return question.trouble


def waits_for(question: Question, seen: Look) -> Reason:
    if reason := switched_off(question):
        return reason
    if seen.situation.is_bypassed(seen.project):
        return Reason.BYPASS_ACTIVE
    if not question.settings.learns_in(question.project):
        return Reason.NO_PROJECT
    if seen.pool is None:
        if question.settings.mode is Mode.OBSERVE:
            return Reason.OBSERVE_MODE
        can_join = seen.scope or question.settings.automatic_project_genesis
        return Reason.NEEDS_MESSAGES if can_join else Reason.SCOPE_MISSING
    step = next_step(seen.situation, seen.pool)
    return Reason.STEP_DUE if isinstance(step, Move) else step


def forecast(seen: Look, waiting: Reason) -> Reply | None:
    """The next threshold. `days` is None if no message came lately, and `messages` if it is a time."""
    db, settings, now, pool = seen.situation.db, seen.situation.settings, seen.situation.now, seen.pool
    if waiting is Reason.NEEDS_MESSAGES:
        schedule = settings.optimization
        whole = max(schedule.auto_optimize_interval_messages, schedule.min_samples_for_promotion)
        left = messages_needed(db, settings, pool) if pool else whole
        return _counted(seen, pool, "search", whole - left, left)
    if pool and pool.searched_at is not None and waiting is Reason.COOLDOWN:
        whole_days = cooldown_seconds(db, settings, pool) / figures.DAY
        days = whole_days - (now - pool.searched_at) / figures.DAY
        return {"until": "search", "messages": None, "days": days, "share": 1 - days / whole_days}
    running = running_trial(db, pool.ref) if pool else None
    if running and waiting in (Reason.TRIAL_RUNNING, Reason.MONITOR_RUNNING):
        (ref, trial), tally = running, trials.tally(db, running[0])
        reply = _counted(seen, pool, "verdict", tally.messages, messages_to_verdict(trial.plan, tally))
        expires = ceil((trial.started_at + trial.plan.lifetime_seconds - now) / figures.DAY)
        return reply | {"trial_ref": ref, "days": reply["days"] and min(reply["days"], expires)}
    return None


def _counted(seen: Look, pool: Pool | None, until: str, done: int, left: int) -> Reply:
    pace = figures.pace(seen.situation.db, pool, seen.situation.now) if pool else 0
    days = left / pace if pace else None
    return {"until": until, "messages": left, "days": days, "share": done / max(done + left, 1)}
