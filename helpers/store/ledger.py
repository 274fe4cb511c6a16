"""Immutable, digest-bound records, the links between them, receipts and events."""

from typing import TypeVar

from ..reasons import Reason, Refusal
from ..values import Ref, Value, digest
from .database import Database, scalar

V = TypeVar("V", bound=Value)


class Receipt(Value):
    """One change to one subject: a chat's scope, a pool or a project."""

    action: str
    project: Ref
    subject: Ref
    target: Ref | None
    reason: Reason
    observed_revision: int
    resulting_revision: int
    grant: Ref
    parent: Ref | None  # the wider change that this one is part of
    at: float


class Event(Value):
    """A line of a project's recent activity."""

    project: Ref
    reason: Reason
    about: Ref | None
    at: float


def ref_of(value: Value) -> str:
    """A record's kind is its class name, so those names are part of the stored format."""
    return digest(type(value).__name__, value.canonical())


def put(db: Database, value: Value, **links: str | None) -> str:
    ref = ref_of(value)
    row = (ref, type(value).__name__, value.canonical())
    db.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", row)
    rows = [(ref, role, target) for role, target in links.items() if target]
    db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", rows)
    return ref


def get(db: Database, kind: type[V], ref: str) -> V:
    row = db.execute("SELECT body FROM records WHERE ref = ? AND kind = ?", (ref, kind.__name__)).fetchone()
    if row is None or digest(kind.__name__, row[0]) != ref:
        raise Refusal(Reason.RECORD_UNVERIFIED)
    return kind.model_validate_json(row[0])


def has(db: Database, value: Value) -> bool:
    return bool(db.execute("SELECT 1 FROM records WHERE ref = ?", (ref_of(value),)).fetchone())


def sources(db: Database, kind: type[Value], role: str, target: str) -> list[str]:
    """The records of a kind that link to `target`, oldest first."""
    sql = "SELECT ref FROM links JOIN records ON ref = source WHERE target = ? AND role = ? AND kind = ?"
    return [ref for (ref,) in db.execute(f"{sql} ORDER BY records.rowid", (target, role, kind.__name__))]


def add_receipt(db: Database, receipt: Receipt, idempotency_key: str | None = None) -> str:
    ref = put(db, receipt, grant=receipt.grant, parent=receipt.parent)
    row = (ref, receipt.project, receipt.subject, idempotency_key, receipt.action, receipt.parent)
    db.execute("INSERT INTO receipts VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
    return ref


def receipt_for(db: Database, idempotency_key: str) -> Receipt | None:
    row = db.execute("SELECT ref FROM receipts WHERE idempotency_key = ?", (idempotency_key,)).fetchone()
    return get(db, Receipt, row[0]) if row else None


def add_event(db: Database, event: Event) -> None:
    db.execute("INSERT INTO events VALUES (NULL, ?, ?)", (put(db, event, about=event.about), event.project))


def recent_events(db: Database, project: str, limit: int) -> list[Event]:
    rows = db.execute("SELECT ref FROM events WHERE project = ? ORDER BY seq DESC LIMIT ?", (project, limit))
    return [get(db, Event, ref) for (ref,) in rows.fetchall()]


def events_after(db: Database, seq: int | None) -> tuple[int, list[Event]]:
    """The latest position, and the events of every project since an earlier one, if there is one."""
    last = scalar(db, "SELECT coalesce(max(seq), 0) FROM events")
    rows = db.execute(
        "SELECT ref FROM events WHERE seq > ? AND seq <= ? ORDER BY seq", (seq, last)
    ).fetchall()
    return last, [get(db, Event, ref) for (ref,) in rows]
