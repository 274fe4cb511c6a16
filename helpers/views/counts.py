"""Counts of steps, arranged for people: by outcome, bucket, kind and tool."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from ..evidence.facts import Names, Result
from ..evidence.kinds import KINDS, Blame, Bucket
from ..store import evidence, facts, figures
from ..store.figures import DAY, Steps
from .question import Look, Question, Reply

DAYS = 30
BUCKETS = {
    Bucket.SHELL: "Terminal",
    Bucket.TOOLS: "Tools and files",
    Bucket.REASONING: "Replies",
    Bucket.DECISIONS: "Decisions",
}
# A step that did not fail has no kind, so its tool decides its bucket.
_TOOL_BUCKETS = {
    "": Bucket.REASONING,
    "response": Bucket.REASONING,
    "code_execution_tool": Bucket.SHELL,
    "input": Bucket.SHELL,
}


def first_day(seen: Look) -> str:
    return facts.day(seen.situation.now - (DAYS - 1) * DAY)


def project_steps(seen: Look) -> list[Steps]:
    return figures.project_steps(seen.situation.db, seen.project, first_day(seen))


def totals(question: Question, seen: Look, steps: Sequence[Steps]) -> Reply:
    """`steps` are the project's. The inspected chat's counts and the project's are kept apart."""
    db, chats = seen.situation.db, _refs(seen.names, tuple(question.project_chats))
    messages = sum(count for _, count, _ in figures.project_days(db, seen.project, first_day(seen)))
    enrolled = chats.intersection(figures.enrolled(db, seen.project))
    return {
        "counts": {"chats": len(chats), "enrolled_chats": len(enrolled)},
        "selected_counts": _summary(
            figures.chat_messages(db, seen.chat)[0], figures.chat_steps(db, seen.chat)
        ),
        "project_counts": _summary(messages, steps) | {"days": DAYS},
    }


def faults(question: Question, seen: Look) -> dict[str, int]:
    """The greater of each count: the service is ahead of the store, unless it has not read it."""
    return dict(Counter(evidence.faults(seen.situation.db)) | Counter(question.known_faults))


def recent_faults(question: Question, seen: Look) -> dict[str, int]:
    """The whole count of each fault that happened lately, or is not saved yet."""
    db, every = seen.situation.db, faults(question, seen)
    saved, recent = evidence.faults(db), evidence.recent_faults(db, seen.situation.now)
    return {name: count for name, count in every.items() if name in recent or count > saved.get(name, 0)}


@lru_cache(maxsize=4)
def _refs(names: Names, chats: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(names.chat, chats))


def _summary(messages: int, steps: Sequence[Steps]) -> Reply:
    kinds = {row["kind"]: row["failures"] for row in by_kind(steps)}
    return {"messages": messages, "outcomes": _outcomes(steps), "failure_kinds": kinds}


def _outcomes(steps: Sequence[Steps]) -> dict[str, int]:
    return {result: sum(row.total for row in steps if row.result == result) for result in Result}


def by_kind(steps: Sequence[Steps]) -> list[Reply]:
    """The most frequent first."""
    failures = Counter[str]()
    for row in steps:
        failures[row.kind] += row.total
    kinds = [(KINDS[name], count) for name, count in failures.most_common() if name in KINDS]
    return [
        {"kind": kind, "label": kind.label, "blame": kind.blame, "bucket": kind.bucket, "failures": count}
        for kind, count in kinds
    ]


def by_bucket(steps: Sequence[Steps]) -> list[Reply]:
    groups = defaultdict[str, list[Steps]](list)
    for row in steps:
        kind = KINDS.get(row.kind)
        groups[kind.bucket if kind else _TOOL_BUCKETS.get(row.tool, Bucket.TOOLS)].append(row)
    return _ranked([_row(name, BUCKETS[Bucket(name)], rows) for name, rows in groups.items()])


def by_tool(steps: Sequence[Steps]) -> list[Reply]:
    groups = defaultdict[str, list[Steps]](list)
    for row in steps:
        groups[row.tool].append(row)
    return _ranked([_row(name, name or "No valid tool", rows) for name, rows in groups.items()])


def _row(name: str, label: str, steps: Sequence[Steps]) -> Reply:
    kinds = by_kind(steps)
    mistakes = sum(kind["failures"] for kind in kinds if kind["blame"] is Blame.MISTAKE)
    return {"name": name, "label": label, "mistakes": mistakes, "kinds": kinds} | _outcomes(steps)


def _ranked(rows: list[Reply]) -> list[Reply]:
    return sorted(rows, key=lambda row: (-row[Result.FAILURE], row["label"]))
