"""Reading facts back: for a search, for a trial's plan, and as counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..evidence.facts import Result
from ..evidence.kinds import KINDS
from ..evidence.outcome import Outcome
from ..evidence.summary import SafeView, StepView
from .database import Database, scalar
from .facts import OUTCOME
from .pools import Pool

RECENT = 200  # messages
FAULT_DAYS = 7  # a fault that has not recurred for this long needs no attention
_RECENT = f"FROM messages WHERE pool = ? AND profile = ? ORDER BY seq DESC LIMIT {RECENT}"


class Counts(NamedTuple):
    messages: int
    outcomes: dict[str, int]
    failure_kinds: dict[str, int]


def history(db: Database, pool: Pool) -> list[Outcome]:
    """The pool's recent messages under its active profile, oldest first."""
    rows = db.execute(f"SELECT outcome {_RECENT}", (pool.ref, pool.profile)).fetchall()
    return [OUTCOME.validate_json(outcome) for (outcome,) in reversed(rows)]


def count_samples(db: Database, pool: Pool) -> int:
    return scalar(
        db,
        "SELECT count(*) FROM (SELECT 1 FROM messages WHERE pool = ? AND profile = ? LIMIT 1000)",
        pool.ref,
        pool.profile,
    )


def safe_view(db: Database, pool: Pool) -> SafeView:
    """The same messages as `history`, step by step."""
    rows = db.execute(
        f"SELECT message, tool, kind, result, depth, agent FROM steps"
        f" WHERE message IN (SELECT ref {_RECENT}) ORDER BY seq",
        (pool.ref, pool.profile),
    )
    messages = defaultdict[str, list[StepView]](list)
    for message, tool, kind, result, depth, agent in rows:
        succeeded = result == Result.SUCCESS
        step = StepView(tool=tool, kind=KINDS.get(kind), succeeded=succeeded, depth=depth, agent=agent)
        messages[message].append(step)
    return SafeView(messages=tuple(map(tuple, messages.values())))


def recent_chats(db: Database, pool: str) -> list[str]:
    """The chats that have used the pool, the latest first."""
    rows = db.execute(
        "SELECT chat FROM messages WHERE pool = ? GROUP BY chat ORDER BY max(seq) DESC", (pool,)
    )
    return [chat for (chat,) in rows]


def retained(db: Database, column: Literal["project", "chat"], ref: str) -> Counts:
    """Counts of the facts that have not expired."""
    steps = db.execute(f"SELECT result, kind, count(*) FROM steps WHERE {column} = ? GROUP BY 1, 2", (ref,))
    return _counts(scalar(db, f"SELECT count(*) FROM messages WHERE {column} = ?", ref), steps)


def faults(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT name, count FROM faults"))


def recent_faults(db: Database, now: float) -> list[str]:
    rows = db.execute("SELECT name FROM faults WHERE last_at > ?", (now - FAULT_DAYS * 86_400,))
    return [name for (name,) in rows]


def _counts(messages: int, steps: Iterable[tuple[str, str | None, int]]) -> Counts:
    outcomes = dict.fromkeys(map(str, Result), 0)
    kinds = Counter[str]()
    for result, kind, count in steps:
        outcomes[result] += count
        if kind:
            kinds[kind] += count
    return Counts(messages, outcomes, dict(kinds.most_common()))
