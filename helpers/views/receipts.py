"""Who changed what, and what each change rested on."""

from ..authority.grants import Grant
from ..lifecycle.actions import ACTIONS
from ..lifecycle.records import Activation, Conclusion, Proposal, Trial
from ..reasons import Reason, Refusal
from ..search.report import Report
from ..store import audit, ledger, pools
from ..store.database import Database
from ..store.ledger import Receipt
from .question import Look, Query, Question, Reply

# The links that lead from a record to the one that it rests on.
_RESTS_ON = ("conclusion", "trial", "proposal", "report")
_KINDS = {kind.__name__: kind for kind in (Activation, Conclusion, Trial, Proposal, Report)}


def receipts_audit(question: Question, seen: Look, query: Query) -> Reply:
    db, counts = seen.situation.db, audit.counts(seen.situation.db, seen.project)
    routine = {name for name, action in ACTIONS.items() if action.routine}
    groups = {"all": list(counts), "decisions": [name for name in counts if name not in routine]}
    actions, size = groups.get(query.action, [query.action]), query.limit + 1
    if query.receipts_of == "everything":
        page = audit.with_children(db, seen.project, size, query.before)
    elif query.receipts_of == "chat":
        page = audit.of_chat(db, seen.project, seen.chat, actions, size, query.before)
    else:
        page = audit.of_project(db, seen.project, actions, size, query.before)
    return {
        "receipts": [receipt_row(seen, ref) for _, ref in page[: query.limit]],
        "older": page[-2][0] if len(page) == size else None,
        "category_counts": counts,
        "ancestry": query.receipt and _ancestry(seen, query.receipt),
    }


def receipt_row(seen: Look, ref: str) -> Reply:
    """Reading the receipt and its grant checks both against their digests."""
    db = seen.situation.db
    receipt = ledger.get(db, Receipt, ref)
    grant = ledger.get(db, Grant, receipt.grant)
    if receipt.subject == seen.project or pools.find_pool(db, receipt.subject):
        about = "project"
    else:
        about = "this_chat" if receipt.subject == seen.chat else "another_chat"
    return {
        "ref": ref,
        "message": receipt.reason.sentence,
        "about": about,
        "receipt": receipt.model_dump(mode="json"),
        "grant": grant.model_dump(mode="json"),
    }


def _ancestry(seen: Look, ref: str) -> Reply:
    db = seen.situation.db
    if not audit.belongs_to(db, seen.project, ref):
        raise Refusal(Reason.SCHEMA_INVALID, "receipt: this project has no such receipt.")
    receipt, chain = ledger.get(db, Receipt, ref), []
    record = receipt.target
    while record and (kind := audit.kind_of(db, record)) in _KINDS:
        chain.append(_link(db, str(kind), record))
        links = audit.links_of(db, record)
        record = next((links[role] for role in _RESTS_ON if role in links), None)
    return {"ref": ref, "children": audit.children(db, seen.project, ref), "chain": chain}


def _link(db: Database, kind: str, ref: str) -> Reply:
    record = ledger.get(db, _KINDS[kind], ref)
    return {
        "ref": ref,
        "kind": kind,
        "at": record.started_at if isinstance(record, Trial) else getattr(record, "at", None),
        "message": record.reason.sentence if isinstance(record, Conclusion) else None,
    }
