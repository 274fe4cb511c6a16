"""Read-only counts for the views. None reads more rows as the store grows, except a project's chats."""

from typing import NamedTuple

from .database import Database
from .facts import day
from .pools import Pool

DAY = 86_400
LATEST = 2000  # of one chat's facts


class Steps(NamedTuple):
    tool: str  # '' for a reply that called none
    result: str
    kind: str
    total: int


def project_steps(db: Database, project: str, first_day: str) -> list[Steps]:
    sql = "SELECT tool, result, kind, sum(count) FROM daily_steps WHERE project = ? AND day >= ?"
    return [Steps(*row) for row in db.execute(f"{sql} GROUP BY 1, 2, 3", (project, first_day))]


def project_days(db: Database, project: str, first_day: str) -> list[tuple[str, int, int]]:
    """Each day with messages: how many, and how many of them held a mistake."""
    sql = "SELECT day, count, with_mistakes FROM daily_messages WHERE project = ? AND day >= ? ORDER BY day"
    return db.execute(sql, (project, first_day)).fetchall()


def chat_steps(db: Database, chat: str) -> list[Steps]:
    latest = f"SELECT tool, result, kind FROM steps WHERE chat = ? ORDER BY seq DESC LIMIT {LATEST}"
    sql = f"SELECT coalesce(tool, ''), result, coalesce(kind, ''), count(*) FROM ({latest}) GROUP BY 1, 2, 3"
    return [Steps(*row) for row in db.execute(sql, (chat,))]


def chat_messages(db: Database, chat: str) -> tuple[int, float | None]:
    """How many are on record, and the time of the first."""
    latest = f"SELECT at FROM messages WHERE chat = ? ORDER BY seq DESC LIMIT {LATEST}"
    count, first = db.execute(f"SELECT count(*), min(at) FROM ({latest})", (chat,)).fetchone()
    return count, first


def pace(db: Database, pool: Pool, now: float) -> float:
    """Messages a day, lately."""
    if pool.chat:
        count, first = chat_messages(db, pool.chat)
        return count / max((now - (first or now)) / DAY, 1)
    week = [day(now - ago * DAY) for ago in range(7)]
    days = [row for row in project_days(db, pool.project, week[-1]) if row[0] in week]
    return sum(count for _, count, _ in days) / (week.index(days[0][0]) + 1) if days else 0.0


def enrolled(db: Database, project: str) -> list[str]:
    # One row is several times faster to fetch than a thousand.
    row = db.execute("SELECT group_concat(chat, ' ') FROM scopes WHERE project = ?", (project,)).fetchone()
    return str(row[0] or "").split()


def pool_trials(db: Database, pool: Pool, limit: int) -> list[tuple[str, str | None]]:
    """The latest trials and monitors, newest first, each with its conclusion if it has ended."""
    sql = (
        "SELECT ref, conclusion FROM trials JOIN records USING (ref)"
        " WHERE project = ? AND json_extract(body, '$.pool') = ? ORDER BY trials.rowid DESC LIMIT ?"
    )
    return db.execute(sql, (pool.project, pool.ref, limit)).fetchall()
