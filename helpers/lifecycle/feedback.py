"""A person's say over the evidence: a vote on a reply, or erasing all of it."""

from typing import Literal

from pydantic import ValidationInfo, model_validator

from ..evidence.facts import reply_ref
from ..reasons import Reason, Refusal
from ..store import decisions, facts, ledger, trials
from ..trials.sequential import record_thumbs_down
from ..values import Ref, Value
from .change import Change
from .records import Trial


class Vote(Value):
    """Sent as `{"log_id": ..., "vote": ...}`, with the id that the host's page has for the reply."""

    reply: Ref
    vote: Literal["up", "down"]

    @model_validator(mode="before")
    @classmethod
    def _name_reply(cls, given: dict[str, object], info: ValidationInfo) -> dict[str, object]:
        if "log_id" not in given or info.context is None:
            return given
        rest = dict(given)
        return {"reply": reply_ref(info.context, str(rest.pop("log_id"))), **rest}


def submit(change: Change) -> Reason:
    db, vote = change.db, change.chosen(Vote)
    message = decisions.message_of(db, change.ref, vote.reply)
    if message is None:
        raise Refusal(Reason.REPLY_UNKNOWN)
    if not decisions.add_vote(db, message, vote.vote == "up"):
        raise Refusal(Reason.ALREADY_VOTED)
    if vote.vote == "down" and (exposure := trials.open_exposure(db, message)):
        plan, tally = ledger.get(db, Trial, exposure.trial).plan, trials.tally(db, exposure.trial)
        tally = record_thumbs_down(plan, tally, exposure.treated, exposure.probability)
        trials.set_tally(db, exposure.trial, tally)
    return Reason.FEEDBACK_RECORDED


def erase(change: Change) -> Reason:
    """Receipts and trial tallies stay: they are the proof behind what is active."""
    facts.erase(change.db, change.project)
    return Reason.EVIDENCE_ERASED
