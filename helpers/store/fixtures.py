"""What is known of each fixture without its content, which is in the vault."""

import json
from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import NamedTuple

from ..tasks.task import Split
from .database import Database, scalar


class Stage(StrEnum):
    DRAFTED = "drafted"
    REVIEWED = "reviewed"
    ADMITTED = "admitted"
    WITHDRAWN = "withdrawn"


class Fixture(NamedTuple):
    ref: str
    project: str
    batch: str  # the upload that it came in
    name: str  # a keyed reference to the task's id
    family: str
    split: str
    origin: str
    stage: str
    at: float


def add(db: Database, fixture: Fixture, ties: Iterable[str]) -> bool:
    """False if the project has this very task already."""
    added = db.execute(
        "INSERT INTO fixtures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE"
        " SET batch = excluded.batch, stage = excluded.stage, at = excluded.at WHERE stage = 'withdrawn'",
        fixture,
    ).rowcount
    db.executemany("INSERT OR IGNORE INTO fixture_ties VALUES (?, ?)", [(fixture.ref, tie) for tie in ties])
    return bool(added)


def of_project(db: Database, project: str) -> list[Fixture]:
    """In the order in which they came."""
    sql = f"SELECT {', '.join(Fixture._fields)} FROM fixtures WHERE project = ? ORDER BY rowid"
    return [Fixture(*row) for row in db.execute(sql, (project,))]


def ties(db: Database, project: str) -> dict[str, Split]:
    sql = "SELECT tie, split FROM fixture_ties JOIN fixtures ON ref = fixture WHERE project = ?"
    return {tie: Split(split) for tie, split in db.execute(sql, (project,))}


def move(db: Database, fixtures: Iterable[Fixture], stage: Stage) -> None:
    """One that was ever admitted keeps its ties, so that uploading it again cannot change its split."""
    rows = [(stage, stage is Stage.ADMITTED, fixture.ref) for fixture in fixtures]
    db.executemany("UPDATE fixtures SET stage = ?, was_admitted = was_admitted OR ? WHERE ref = ?", rows)
    db.execute("DELETE FROM fixtures WHERE stage = 'withdrawn' AND NOT was_admitted")


def any_withdrawn(db: Database, refs: Collection[str]) -> bool:
    """Whether evidence that used these cases is stale. Drills, which are no fixtures, never make it so."""
    sql = (
        "SELECT count(*) FROM fixtures WHERE ref IN (SELECT value FROM json_each(?)) AND stage != 'admitted'"
    )
    return bool(scalar(db, sql, json.dumps(list(refs))))


def use_test_split(db: Database, project: str, patch: str) -> int:
    """Counts one more patch as scored on the project's test split, and returns how many have been."""
    db.execute("INSERT OR IGNORE INTO test_uses VALUES (?, ?)", (project, patch))
    return test_uses(db, project)


def test_uses(db: Database, project: str) -> int:
    return scalar(db, "SELECT count(*) FROM test_uses WHERE project = ?", project)


def admitted_splits(db: Database, project: str) -> set[str]:
    sql = "SELECT DISTINCT split FROM fixtures WHERE project = ? AND stage = 'admitted'"
    return {split for (split,) in db.execute(sql, (project,))}
