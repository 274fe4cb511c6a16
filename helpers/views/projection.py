"""The six views. Each comes in the same frame, which says what learning is doing now."""

from collections.abc import Callable

from ..reasons import Reason, Refusal
from .actions import buttons
from .candidates import candidates
from .evidence import evidence_fixtures
from .overview import overview
from .policy import policy_capabilities
from .privacy import privacy_migration
from .question import Look, Query, Question, Reply, look
from .receipts import receipts_audit
from .waiting import forecast, switched_off, waits_for

VIEWS: dict[str, Callable[[Question, Look, Query], Reply]] = {
    "overview": overview,
    "candidates": candidates,
    "evidence_fixtures": evidence_fixtures,
    "policy_capabilities": policy_capabilities,
    "receipts_audit": receipts_audit,
    "privacy_migration": privacy_migration,
}


def projection(question: Question, query: Query) -> Reply:
    """`data` is None until there is a store."""
    reply: Reply = {
        "schema": "a0.operator-projection.v1",
        "view": query.view,
        "now": question.now,
        "mode": question.settings.mode,
        "scope": question.settings.automation.scope,
        "refresh_seconds": question.settings.automation.live_refresh_seconds,
        "bypassed": False,
        "forecast": None,
        "data": None,
    }
    try:
        with look(question) as seen:
            waiting = waits_for(question, seen)
            reply |= {
                "bypassed": seen.situation.is_bypassed(seen.project),
                "forecast": forecast(seen, waiting),
                "actions": buttons(question, seen),
                "data": VIEWS[query.view](question, seen, query),
            }
    except Refusal as refusal:
        if refusal.reason is Reason.SCHEMA_INVALID:
            raise
        if refusal.reason is not Reason.SAFE_STORE_MISSING:
            raise Refusal(Reason.PROJECTION_UNAVAILABLE, str(refusal)) from None
        waiting = switched_off(question) or refusal.reason
        reply["actions"] = buttons(question, refusal.reason)
    message = f"{waiting.sentence} {question.settings_problem or ''}".strip()
    return reply | {"cycle_state": waiting, "message": message}
