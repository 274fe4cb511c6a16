"""Scripted replies to the drills, made from each drill's own examples."""

import json
from collections.abc import Sequence
from functools import cache

import checkout  # noqa: F401
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.replay.case import Case, Partition
from usr.plugins.dspy_rlm.helpers.replay.drills import drills


@cache
def _cases() -> list[Case]:
    return sorted((case for each in Partition for case in drills(each)), key=lambda case: -len(case.history))


def drill_reply(request: str, said: Sequence[str], *, invents: bool) -> str | None:
    """The right reply after those `said`, or None if the request is no drill's.

    If `invents`, a drill on tool names gets a made-up tool instead.
    """
    fits = (case for case in _cases() if case.request == request and len(case.history) <= len(said))
    if (case := next(fits, None)) is None:
        return None
    tool, arguments = (*case.steps, case.check)[min(len(said) - len(case.history), len(case.steps))].example
    if invents and Kind.UNKNOWN_TOOL in case.kinds:
        tool = "do_it"
    return json.dumps({"thoughts": [f"Step {len(said)}."], "tool_name": tool, "tool_args": arguments})
