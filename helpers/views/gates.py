"""What must hold before a search, and before an activation."""

from ..lifecycle import calibration
from ..lifecycle.experiments import next_alpha, running_trial
from ..lifecycle.searching import cooling_down, day_left, messages_needed
from ..search.budget import job_cap
from ..settings import Mode
from ..store import pools
from ..store.pools import Slot
from .question import Look, Question, Reply


def gates(question: Question, seen: Look) -> Reply:
    situation, settings, pool = seen.situation, question.settings, seen.pool
    db, now = situation.db, question.now
    slots = pools.slots(db, pool.ref) if pool else {}
    running = running_trial(db, pool.ref) if pool else None
    passed, on_trial = Slot.ACTIVATION in slots, bool(running and not running[1].is_monitor)
    generation = {
        "mode": ("Review or Autopilot is on", settings.mode is not Mode.OBSERVE),
        "project": ("The chat is in scope", settings.learns_in(question.project)),
        "bypass": ("Safety Bypass is off", not situation.is_bypassed(seen.project)),
        "free": ("No proposal, trial or check is open", not slots),
        "messages": ("Enough new messages", bool(pool and not messages_needed(db, settings, pool))),
        "cooldown": (
            "The pause between searches is over",
            not (pool and cooling_down(db, settings, pool, now)),
        ),
        "budget": ("Today's budget covers a search", job_cap(settings).within(day_left(db, settings, now))),
    }
    promotion = {
        "candidate": ("A proposal is cleared for a trial", passed or on_trial or Slot.CANDIDATE in slots),
        "error_budget": (
            "The error budget allows a trial",
            passed or on_trial or next_alpha(situation, seen.project) is not None,
        ),
        "trial": ("It passed its live trial", passed),
        "authority": (
            "You activate it, or Autopilot is approved",
            settings.mode is Mode.AUTOPILOT and not calibration.obstacle(situation, seen.project),
        ),
    }
    return {"generation_gates": _listed(generation), "promotion_gates": _listed(promotion)}


def _listed(named: dict[str, tuple[str, bool]]) -> list[Reply]:
    return [{"gate": name, "label": label, "open": is_open} for name, (label, is_open) in named.items()]
