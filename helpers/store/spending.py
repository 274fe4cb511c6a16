"""What searches have spent. A reservation that is never settled stays spent in full."""

from typing import Literal

from .database import Database


def reserve(db: Database, job: str, day: str, tokens: int, dollars: float) -> int:
    row = db.execute("INSERT INTO reservations VALUES (?, ?, ?, ?)", (job, day, tokens, dollars)).lastrowid
    assert row
    return row


def settle(db: Database, reservation: int, tokens: int, dollars: float) -> None:
    db.execute(
        "UPDATE reservations SET tokens = ?, dollars = ? WHERE rowid = ?", (tokens, dollars, reservation)
    )


def spent(db: Database, column: Literal["job", "day"], value: str) -> tuple[int, int, float]:
    """Calls, tokens and dollars."""
    sql = f"SELECT count(*), total(tokens), total(dollars) FROM reservations WHERE {column} = ?"
    calls, tokens, dollars = db.execute(sql, (value,)).fetchone()
    return calls, int(tokens), dollars
