"""The running tally of each trial, and its exposures: one for each message, scored at most once."""

from pydantic import TypeAdapter

from ..evidence.facts import Exposure
from ..trials.effect import effect
from ..trials.plan import Plan
from ..trials.sequential import Tally
from .database import Database

_TALLY = TypeAdapter(Tally)


def add_trial(db: Database, ref: str, project: str) -> None:
    db.execute(
        "INSERT INTO trials VALUES (?, ?, ?, NULL)", (ref, project, _TALLY.dump_json(Tally()).decode())
    )


def tally(db: Database, trial: str) -> Tally:
    return _TALLY.validate_json(db.execute("SELECT tally FROM trials WHERE ref = ?", (trial,)).fetchone()[0])


def set_tally(db: Database, trial: str, new: Tally) -> None:
    db.execute("UPDATE trials SET tally = ? WHERE ref = ?", (_TALLY.dump_json(new).decode(), trial))


def add_point(db: Database, trial: str, plan: Plan, now: Tally) -> None:
    """Keeps eight points for each doubling of the messages, so a long trial's chart stays small."""
    if now.messages % (1 << max(now.messages.bit_length() - 4, 0)) == 0 and (seen := effect(plan, now)):
        row = trial, now.messages, seen.estimate, seen.low, seen.high
        db.execute("INSERT OR REPLACE INTO trial_points VALUES (?, ?, ?, ?, ?)", row)


def points(db: Database, trial: str) -> list[tuple[int, float, float, float]]:
    sql = "SELECT messages, estimate, low, high FROM trial_points WHERE trial = ? ORDER BY messages"
    return db.execute(sql, (trial,)).fetchall()


def conclude(db: Database, trial: str, conclusion: str) -> None:
    db.execute("UPDATE trials SET conclusion = ? WHERE ref = ?", (conclusion, trial))


def trials_of(db: Database, project: str, limit: int) -> list[tuple[str, str | None]]:
    """The latest trials and monitors, newest first, each with its conclusion if it has ended."""
    sql = "SELECT ref, conclusion FROM trials WHERE project = ? ORDER BY rowid DESC LIMIT ?"
    return db.execute(sql, (project, limit)).fetchall()


def add_exposure(db: Database, exposure: Exposure, now: float) -> None:
    # A store that was replaced while the message ran does not know its trial.
    db.execute(
        "INSERT OR IGNORE INTO exposures SELECT ?, ref, ?, ?, 0, ? FROM trials WHERE ref = ?",
        (exposure.message, exposure.treated, exposure.probability, now, exposure.trial),
    )


def claim_outcome(db: Database, message: str) -> bool:
    """True once for each exposure."""
    sql = "UPDATE exposures SET scored = 1 WHERE message = ? AND NOT scored"
    return bool(db.execute(sql, (message,)).rowcount)


def open_exposure(db: Database, message: str) -> Exposure | None:
    """The message's exposure, if it was scored in a trial that is still running."""
    row = db.execute(
        "SELECT trial, treated, probability FROM exposures JOIN trials ON ref = trial"
        " WHERE message = ? AND scored AND conclusion IS NULL",
        (message,),
    ).fetchone()
    return Exposure(message, row[0], bool(row[1]), row[2]) if row else None
