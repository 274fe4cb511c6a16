"""What people have decided for a project: banned rules, its calibration, and votes on replies."""

from ..guidance.profile import Profile
from .database import Database, scalar


def project_revision(db: Database, project: str) -> int:
    """Each command that concerns a whole project leaves it one receipt."""
    return scalar(db, "SELECT count(*) FROM receipts WHERE subject = ?", project)


def banned(db: Database, project: str) -> frozenset[str]:
    return frozenset(rule for (rule,) in db.execute("SELECT rule FROM bans WHERE project = ?", (project,)))


def uses_banned_rule(db: Database, project: str, profile: Profile) -> bool:
    return not banned(db, project).isdisjoint(choice.rule for choice in profile.rules)


def set_ban(db: Database, project: str, rule: str, on: bool) -> bool:
    """False if it was so already."""
    sql = (
        "INSERT OR IGNORE INTO bans VALUES (?, ?)"
        if on
        else "DELETE FROM bans WHERE project = ? AND rule = ?"
    )
    return bool(db.execute(sql, (project, rule)).rowcount)


def calibration(db: Database, project: str) -> str | None:
    row = db.execute("SELECT record FROM calibrations WHERE project = ?", (project,)).fetchone()
    return row[0] if row else None


def set_calibration(db: Database, project: str, record: str) -> None:
    db.execute("INSERT OR REPLACE INTO calibrations VALUES (?, ?)", (project, record))


def message_of(db: Database, chat: str, reply: str) -> str | None:
    row = db.execute("SELECT ref FROM messages WHERE chat = ? AND reply = ?", (chat, reply)).fetchone()
    return row[0] if row else None


def add_vote(db: Database, message: str, up: bool) -> bool:
    """True once for each message."""
    return bool(db.execute("INSERT OR IGNORE INTO votes VALUES (?, ?)", (message, up)).rowcount)


def projects(db: Database) -> list[str]:
    return [
        project for (project,) in db.execute("SELECT project FROM scopes UNION SELECT project FROM pools")
    ]
