"""Writing facts within their limits, and the daily counts that outlive them."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from pydantic import TypeAdapter

from ..evidence.facts import Message, Place, Step
from ..evidence.outcome import Outcome
from .database import Database

OUTCOME = TypeAdapter(Outcome)
EXPIRED_AT_ONCE = 5000  # rows of each table, so that a long pause does not hold the write lock


def day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(at))


def add_steps(db: Database, steps: Sequence[tuple[Place, Step]], per_message: int, now: float) -> None:
    """Steps past a message's limit are counted but not kept."""
    db.executemany(
        "INSERT OR IGNORE INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(now, at.project, at.chat, *step, at.agent) for at, step in steps if step.position <= per_message],
    )
    today = day(now)
    counts = Counter((at.project, today, step.tool or "", step.result, step.kind or "") for at, step in steps)
    db.executemany(
        "INSERT INTO daily_steps VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET count = count + excluded.count",
        [(*key, count) for key, count in counts.items()],
    )


def add_message(db: Database, place: Place, message: Message, pool: str | None, now: float) -> None:
    ref, profile, _, reply, ending, iterations, depth, interventions, outcome = message
    row = ref, pool, profile, reply, ending, iterations, depth, interventions
    db.execute(
        "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (now, place.project, place.chat, *row, OUTCOME.dump_json(outcome).decode()),
    )
    if message.known:
        db.execute(
            "INSERT INTO daily_messages VALUES (?, ?, 1, ?) ON CONFLICT DO UPDATE"
            " SET count = count + 1, with_mistakes = with_mistakes + excluded.with_mistakes",
            (place.project, day(now), bool(outcome.mistakes)),
        )


def trim(db: Database, chats: Iterable[str], per_chat: int) -> None:
    rows = [{"chat": chat, "kept": per_chat} for chat in chats]
    for table in ("steps", "messages"):
        newest_dropped = f"SELECT seq FROM {table} WHERE chat = :chat ORDER BY seq DESC LIMIT 1 OFFSET :kept"
        db.executemany(f"DELETE FROM {table} WHERE chat = :chat AND seq <= ({newest_dropped})", rows)


def expire(db: Database, before: float) -> bool:
    """Delete facts older than `before`. True if some may be left for another call."""
    deleted = [
        db.execute(
            f"DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM {table} WHERE at < ? LIMIT ?)",
            (before, EXPIRED_AT_ONCE),
        ).rowcount
        for table, key in (("steps", "seq"), ("messages", "seq"), ("exposures", "message"))
    ]
    return EXPIRED_AT_ONCE in deleted


def erase(db: Database, project: str) -> None:
    """Delete all of a project's facts and counts, and overwrite the space that they took."""
    db.execute("PRAGMA secure_delete = ON")
    db.execute("DELETE FROM exposures WHERE trial IN (SELECT ref FROM trials WHERE project = ?)", (project,))
    for table in ("steps", "messages", "daily_steps", "daily_messages"):
        db.execute(f"DELETE FROM {table} WHERE project = ?", (project,))
    db.execute("UPDATE pools SET unsearched = 0 WHERE project = ?", (project,))


def add_faults(db: Database, faults: Mapping[str, int], now: float) -> None:
    db.executemany(
        "INSERT INTO faults VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET count = count + excluded.count, last_at = excluded.last_at",
        [(name, count, now) for name, count in faults.items()],
    )
