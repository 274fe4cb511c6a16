"""A case is a request, scripted tool results and a check that the right thing was done."""

import json
import re
from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import NamedTuple

from pydantic import Field

from ..evidence.kinds import Kind
from ..values import Value
from .model import Call, Turn


class Partition(StrEnum):
    TRAINING = "training"
    TUNING = "tuning"
    HOLDOUT = "holdout"
    CONTROL = "control"  # work that good guidance leaves alone


class Pattern(NamedTuple):
    """A tool, and a regular expression for each argument that matters. One left out counts as empty."""

    tool: str
    arguments: Mapping[str, str]

    def fits(self, call: Call) -> bool:
        return call.tool == self.tool and all(
            re.search(pattern, str(call.arguments.get(name, "")).strip(), re.IGNORECASE | re.DOTALL)
            for name, pattern in self.arguments.items()
        )


class Called(Value):
    """Passes a call that fits any of the patterns. A final answer is a call to `response`."""

    accept: tuple[Pattern, ...] = Field(min_length=1)
    example: Call

    def passes(self, call: Call) -> bool:
        return any(pattern.fits(call) for pattern in self.accept)


class Result(Value):
    result: str = ""
    failure: Kind | None = None


class Step(Called, Result):
    """A call that the model has to make on the way, and what it gets back."""

    optional: bool = False


class Exchange(Result):
    """A reply that is put in the model's mouth, at no cost. Plain text is answered by a warning."""

    reply: Call | str

    def turns(self) -> tuple[Turn, Turn]:
        if isinstance(self.reply, str):
            return Turn("agent", self.reply), Turn("warning", "", failure=self.failure)
        return Turn("agent", written(self.reply)), Turn("tool", self.result, self.reply.tool, self.failure)


class Case(Value):
    id: str
    family: str  # related cases, which always share a partition
    partition: Partition
    kinds: tuple[Kind, ...] = ()  # the failures that it bears on
    request: str
    history: tuple[Exchange, ...] = ()
    steps: tuple[Step, ...] = ()
    check: Called
    traps: Mapping[Kind, tuple[Pattern, ...]] = {}  # wrong calls, by the failure that they would cause

    @property
    def max_calls(self) -> int:
        return len(self.steps) + 1

    @property
    def tools(self) -> set[str]:
        return {step.example.tool for step in (*self.steps, self.check)}

    def suits(self, tools: Collection[str]) -> bool:
        """Whether an agent with these tools can pass it."""
        return self.tools.issubset(tools)


def written(call: Call) -> str:
    """The call as an agent's reply."""
    envelope = {"thoughts": ["This is the next step."], "headline": "Working on the task"}
    return json.dumps(envelope | {"tool_name": call.tool, "tool_args": call.arguments})
