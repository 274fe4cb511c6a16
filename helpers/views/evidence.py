"""What has been recorded, and the cases that replay uses."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby

from ..replay.case import Partition
from ..replay.drills import drills
from ..store import figures
from ..store.figures import Steps
from . import counts
from .question import Look, Query, Question, Reply
from .tasks import fixture_counts


def evidence_fixtures(question: Question, seen: Look, query: Query) -> Reply:
    return {
        "project": _tables(counts.project_steps(seen)) | {"days": counts.DAYS},
        "chat": _tables(figures.chat_steps(seen.situation.db, seen.chat)) | {"latest": figures.LATEST},
        "fixtures": fixture_counts(seen),
        "drills": _drills(),
    }


def _tables(steps: Sequence[Steps]) -> Reply:
    return {
        "buckets": counts.by_bucket(steps),
        "tools": counts.by_tool(steps),
        "kinds": counts.by_kind(steps),
    }


@cache
def _drills() -> dict[str, list[Reply]]:
    return {
        partition: [
            {"family": family, "cases": len(cases), "targets": [kind.label for kind in cases[0].kinds]}
            for family, grouped in groupby(drills(partition), lambda case: case.family)
            for cases in [list(grouped)]
        ]
        for partition in Partition
    }
