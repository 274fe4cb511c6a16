"""Checks a whole store against itself: digests, links, receipts and the ancestry of what is active."""

from collections import Counter
from collections.abc import Iterator

from ..authority.grants import Grant
from ..reasons import Refusal
from ..store import ledger, pools
from ..store.database import Database
from ..store.ledger import Receipt
from ..store.pools import NULL_REF, Pool, Scope
from ..values import digest
from .records import Activation, Conclusion, Trial


def findings(db: Database) -> Iterator[str]:
    """One sentence for each thing that is wrong, naming it by its reference."""
    for (line,) in db.execute("PRAGMA integrity_check"):
        if line != "ok":
            yield "SQLite finds the file damaged."
            return
    for table in sorted({row[0] for row in db.execute("PRAGMA foreign_key_check")}):
        yield f"The table {table} points to something that is missing."
    for ref, kind, body in db.execute("SELECT ref, kind, body FROM records"):
        if digest(kind, body) != ref:
            yield f"Record {ref} does not match its digest."
    named = "CASE WHEN json_valid(body) THEN json_extract(body, '$.' || role) END"
    for (ref,) in db.execute(f"SELECT ref FROM links JOIN records ON ref = source WHERE {named} != target"):
        yield f"Record {ref} has a link that differs from what it names."
    try:
        yield from _receipts(db)
        yield from _ancestry(db)
    except Refusal:
        yield "Receipts and ancestry cannot be followed past a record that is missing or altered."


def _receipts(db: Database) -> Iterator[str]:
    """Each step of each revision has exactly one receipt, under a grant for that action."""
    reached = Counter[str]()
    for ref, subject in db.execute("SELECT ref, subject FROM receipts ORDER BY seq"):
        receipt = ledger.get(db, Receipt, ref)
        command = ledger.get(db, Grant, receipt.grant).command
        if (command.action, command.target, subject) != (receipt.action, receipt.target, receipt.subject):
            yield f"Receipt {ref} does not match its grant or its row."
        if receipt.resulting_revision != receipt.observed_revision:
            if receipt.observed_revision != reached[subject]:
                yield f"Receipt {ref} does not follow the one before it."
            reached[subject] = receipt.resulting_revision
    for ref, revision in db.execute(
        "SELECT ref, revision FROM pools UNION ALL SELECT chat, revision FROM scopes"
    ):
        if revision != reached[ref]:
            yield f"The revision of {ref} is not the one that its receipts lead to."


def _ancestry(db: Database) -> Iterator[str]:
    proven = {NULL_REF}
    for (ref,) in db.execute("SELECT ref FROM records WHERE kind = ?", (Activation.__name__,)):
        activation = ledger.get(db, Activation, ref)
        conclusion = ledger.get(db, Conclusion, activation.conclusion)
        trial = ledger.get(db, Trial, conclusion.trial)
        earlier = activation.predecessor and ledger.get(db, Activation, activation.predecessor)
        tried = conclusion.passed, trial.pool, trial.treated, trial.control
        if tried == (
            True,
            activation.pool,
            activation.profile,
            earlier.profile if earlier else NULL_REF,
        ):
            proven.add(activation.profile)
        else:
            yield f"Activation {ref} did not pass a trial against its predecessor."
    for pool in map(Pool._make, db.execute("SELECT * FROM pools")):
        active = pool.activation and ledger.get(db, Activation, pool.activation)
        if (pool.ref, pool.profile) != ((active.pool, active.profile) if active else (pool.ref, NULL_REF)):
            yield f"Pool {pool.ref} has a profile that its activation does not give it."
    for scope in map(Scope._make, db.execute("SELECT * FROM scopes")):
        followed = pools.find_pool(db, scope.pool)
        if scope.profile not in proven:
            yield f"Chat {scope.chat} has a profile that passed no trial."
        elif not scope.held and scope.profile != (followed.profile if followed else NULL_REF):
            yield f"Chat {scope.chat} is not pinned, yet differs from its pool."
