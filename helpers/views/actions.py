"""Which actions a chat can take now, so that each button knows what to send or why it is disabled."""

from ..lifecycle.actions import ACTIONS, PERSON
from ..lifecycle.commands import Offer, offers
from ..lifecycle.desk import BYPASS
from ..reasons import Reason, Refusal
from .question import Look, Question, look


def cannot_sign(question: Question) -> Reason | None:
    """Why the page gets no grants, other than for the actions that always work."""
    if question.settings_problem:
        return Reason.SETTINGS_INVALID
    return None if question.settings.automation.dashboard_grants else Reason.CLI_GRANT_REQUIRED


def buttons(question: Question, seen: Look | Reason) -> dict[str, dict[str, object]]:
    """`seen` is a look at the store, or why there is none."""
    if isinstance(seen, Look):
        found = offers(seen.situation, seen.project, seen.chat)
    else:
        found = {name: Offer(None, 0, seen) for name, action in ACTIONS.items() if PERSON in action.holders}
        found[BYPASS] = Offer(None, 0, None)
    return {name: button(question, name, offer) for name, offer in found.items()}


def button(question: Question, name: str, offer: Offer) -> dict[str, object]:
    if not ACTIONS[name].always and (unsigned := cannot_sign(question)):
        offer = offer._replace(refusal=unsigned)
    return offer.reply() | {"summary": ACTIONS[name].summary}


def operator_actions(question: Question) -> dict[str, object]:
    try:
        with look(question) as seen:
            return {"ok": True, "actions": buttons(question, seen)}
    except Refusal as refusal:
        return {"ok": True, "actions": buttons(question, refusal.reason)}
