"""Guidance from elsewhere that waits for a trial: offered to a project, or to the pool of one chat."""

from .database import Database
from .pools import Pool


def add(db: Database, subject: str, candidate: str) -> None:
    db.execute("INSERT OR IGNORE INTO offers VALUES (?, ?)", (subject, candidate))


def made_to(db: Database, pool: Pool) -> list[str]:
    """Candidates, the latest offer first. Each pool judges an offer for itself, so none is removed."""
    rows = db.execute(
        "SELECT candidate FROM offers WHERE subject = :project"
        " OR subject IN (SELECT chat FROM scopes WHERE pool = :pool)"
        " GROUP BY candidate ORDER BY max(rowid) DESC",
        {"project": pool.project, "pool": pool.ref},
    )
    return [candidate for (candidate,) in rows]
