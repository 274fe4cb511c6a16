"""Read-only pages of receipts, newest first, and the records that one rests on."""

from collections.abc import Sequence
from heapq import nlargest
from itertools import chain

from .database import Database, scalar

Page = list[tuple[int, str]]  # each receipt's position and ref
END = 2**62


def counts(db: Database, project: str) -> dict[str, int]:
    """By action. Receipts under a parent receipt are not counted."""
    return dict(db.execute("SELECT action, count FROM receipt_counts WHERE project = ?", (project,)))


def of_project(db: Database, project: str, actions: Sequence[str], limit: int, before: int = END) -> Page:
    """Those with no parent. Each action is read from its own run of the index, so a rare one is quick."""
    where = "project = ? AND parent IS NULL AND action = ?"
    return nlargest(limit, chain(*(_page(db, where, limit, before, project, each) for each in actions)))


def of_chat(db: Database, project: str, chat: str, actions: Sequence[str], limit: int, before: int) -> Page:
    # The plus signs keep SQLite on the index by subject.
    where = f"subject = ? AND +project = ? AND +action IN ({', '.join('?' * len(actions))})"
    return _page(db, where, limit, before, chat, project, *actions)


def with_children(db: Database, project: str, limit: int, before: int) -> Page:
    return _page(db, "+project = ?", limit, before, project)


def children(db: Database, project: str, parent: str) -> int:
    return scalar(db, "SELECT count(*) FROM receipts WHERE project = ? AND parent = ?", project, parent)


def belongs_to(db: Database, project: str, ref: str) -> bool:
    return bool(scalar(db, "SELECT count(*) FROM receipts WHERE ref = ? AND +project = ?", ref, project))


def kind_of(db: Database, ref: str) -> str | None:
    row = db.execute("SELECT kind FROM records WHERE ref = ?", (ref,)).fetchone()
    return row[0] if row else None


def links_of(db: Database, ref: str) -> dict[str, str]:
    return dict(db.execute("SELECT role, target FROM links WHERE source = ?", (ref,)))


def _page(db: Database, where: str, limit: int, before: int, *parameters: str) -> Page:
    sql = f"SELECT seq, ref FROM receipts WHERE {where} AND seq < ? ORDER BY seq DESC LIMIT ?"
    return db.execute(sql, (*parameters, before, limit)).fetchall()
