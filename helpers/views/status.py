"""The two status replies: whether the plugin works for a chat, and what its learning is doing."""

from ..guidance.profile import Profile
from ..lifecycle.experiments import running_trial
from ..lifecycle.searching import messages_needed
from ..reasons import Reason, Refusal
from ..store import ledger, trials
from ..store.pools import Scope
from . import counts, searches
from .gates import gates
from .question import Look, Question, Reply, look
from .waiting import forecast, switched_off, waits_for

ACTIVITY = 20  # events


def public_status(question: Question) -> Reply:
    faults, scope = dict(question.known_faults), None
    try:
        with look(question) as seen:
            faults = counts.faults(question, seen)
            scope = seen.scope and scope_reply(seen.scope)
            reason = question.trouble or (None if scope else Reason.SCOPE_MISSING)
    except Refusal as refusal:
        reason = question.trouble or refusal.reason
    if question.settings_problem:
        reason = Reason.SETTINGS_INVALID
    elif not question.settings.enabled:
        reason = Reason.PLUGIN_DISABLED
    states = {
        None: "ready",
        Reason.PLUGIN_DISABLED: "disabled",
        Reason.SAFE_STORE_MISSING: "uninitialized",
        Reason.SCOPE_MISSING: "uninitialized",
    }
    return {
        "schema": "a0.public-status.v1",
        "plugin_state": states.get(reason, "blocked"),
        "reason_codes": [reason] if reason else [],
        "message": f"{reason.sentence} {question.settings_problem or ''}".strip() if reason else None,
        "activation_scope": scope,
        "signals": dict(question.signals),
        "faults": faults,
        "damaged_stores": question.state.damaged_stores(),
    }


def scope_reply(scope: Scope) -> Reply:
    return {"scope_revision": scope.revision, "profile_ref": scope.profile, "pinned": bool(scope.held)}


def autopilot_status(question: Question) -> Reply:
    settings = question.settings
    reply: Reply = {
        "schema": "a0.autopilot-status.v1",
        "mode": settings.mode,
        "scope": settings.automation.scope,
        "refresh_seconds": settings.automation.live_refresh_seconds,
        "workers": searches.worker_setup(question.worker),
        # As they stay when the store cannot be read.
        **dict.fromkeys(("counts", "selected_counts", "project_counts", "next_optimization", "forecast")),
        **{name: [] for name in ("generation_gates", "promotion_gates", "recent_activity")},
    }
    try:
        with look(question) as seen:
            waiting = waits_for(question, seen)
            reply |= _progress(question, seen) | gates(question, seen) | {"forecast": forecast(seen, waiting)}
    except Refusal as refusal:
        waiting = switched_off(question) or refusal.reason
    return reply | {"cycle_state": waiting, "message": waiting.sentence}


def _progress(question: Question, seen: Look) -> Reply:
    db, pool = seen.situation.db, seen.pool
    profile = seen.scope.profile if seen.scope else pool and pool.profile
    return counts.totals(question, seen, counts.project_steps(seen)) | {
        "guidance": ledger.get(db, Profile, profile).guidance if profile else "",
        "trial": pool and _trial(seen, pool.ref),
        "next_optimization": pool and {"remaining_messages": messages_needed(db, question.settings, pool)},
        "jobs": searches.recent_jobs(db, seen.project),
        "budget": searches.budget(seen.situation),
        "recent_activity": recent_activity(seen),
    }


def recent_activity(seen: Look) -> list[Reply]:
    return [
        {"reason_code": event.reason, "message": event.reason.sentence, "at": event.at}
        for event in ledger.recent_events(seen.situation.db, seen.project, ACTIVITY)
    ]


def _trial(seen: Look, pool: str) -> Reply | None:
    db = seen.situation.db
    running = running_trial(db, pool)
    if running is None:
        return None
    ref, trial = running
    tally = trials.tally(db, ref)
    return {
        "trial_ref": ref,
        "purpose": trial.plan.purpose,
        "guidance": ledger.get(db, Profile, trial.treated).guidance,
        "treated": tally.treated._asdict(),
        "control": tally.control._asdict(),
    }
