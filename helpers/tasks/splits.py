"""Keeps related tasks in one split, for good: a patch must not be tested on what it was trained on."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..values import digest
from .task import BadTasks, Split, Task

SHARES = {Split.TRAIN: 4, Split.VAL: 3, Split.TEST: 3}  # only a person can say what is a control
RELATED = "the same id, the same request or a shared source session"


class Placed(NamedTuple):
    task: Task  # with its split
    family: str
    ties: tuple[str, ...]  # tasks with a tie in common are related


def place(
    tasks: Sequence[Task],
    lines: Sequence[int],
    earlier: Mapping[str, Split],
    counts: Mapping[Split, int],
    name: Callable[..., str] = digest,
) -> list[Placed]:
    """`earlier` has the split of each tie from past uploads, under the references that `name` gives.

    `counts` has the sizes of the splits so far. Raises BadTasks.
    """
    for task, line in zip(tasks, lines, strict=True):
        if bool(task.split) != bool(tasks[0].split):
            raise BadTasks(line, "give every task a split, or none of them.")
    ties = [tuple(name(*tie) for tie in _ties(task)) for task in tasks]
    sizes, open_families, placed = Counter(counts), [], {}

    def settle(family: list[int], split: Split) -> None:
        sizes[split] += len(family)
        ref = min(ties[index][0] for index in family)
        for index in family:
            placed[index] = Placed(tasks[index].model_copy(update={"split": split}), ref, ties[index])

    for family in _families(ties):
        claims = [(earlier[tie], None, lines[i]) for i in family for tie in ties[i] if tie in earlier]
        given = [(split, lines[i], lines[i]) for i in family if (split := tasks[i].split)]
        if split := _agreed([*claims, *given]):
            settle(family, split)
        else:
            open_families.append(family)
    # The largest first, so that the rest can even the splits out. Neither order nor key changes the result.
    for family in sorted(open_families, key=lambda f: (-len(f), min(digest(tasks[i].id) for i in f))):
        settle(family, min(SHARES, key=lambda split: sizes[split] / SHARES[split]))
    return [placed[index] for index in range(len(tasks))]


def _ties(task: Task) -> list[tuple[str, str]]:
    request = " ".join(unicodedata.normalize("NFKC", task.request).casefold().split()).strip(" .?!")
    return [("request", request), ("id", task.id), *(("session", each) for each in task.source_sessions)]


def _families(ties: Sequence[Sequence[str]]) -> list[list[int]]:
    """The groups of tasks that ties connect, directly or through other tasks."""
    holders = defaultdict(list)
    for index, own in enumerate(ties):
        for tie in own:
            holders[tie].append(index)
    families, seen = [], set()
    for first in range(len(ties)):
        if first not in seen:
            seen.add(first)
            family = [first]
            for index in family:  # it grows as it is walked
                found = {other for tie in ties[index] for other in holders.pop(tie, ())} - seen
                seen |= found
                family += found
            families.append(sorted(family))
    return families


def _agreed(claims: Sequence[tuple[Split, int | None, int]]) -> Split | None:
    """Each claim is a split, the line that gave it (None for an earlier upload), and the line it bears on."""
    if not claims:
        return None
    first, source, _ = claims[0]
    for split, _, line in claims:
        if split is not first:
            other = f"the task on line {source}" if source else "a task uploaded earlier"
            cause = f"this task would be in {split}, but it is related to {other}, which is in {first}"
            raise BadTasks(line, f"{cause}. Tasks with {RELATED} must share a split.")
    return first
