"""What a script is given, and what it gives back."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Json = dict[str, Any]
USER_MESSAGE = re.compile(r'(?<!\\)"user_(?:message|intervention)":\s*')
# Agent Zero leaves an empty reply out of the history, so its warning joins the turn before.
EMPTY_REPLY = re.compile(r'\n\{"system_warning": "You have (?:sent the same|misformatted)')


@dataclass(frozen=True)
class Turn:
    role: str
    text: str


@dataclass(frozen=True)
class Prompt:
    """The whole conversation in force, including any part that the provider holds."""

    model: str
    turns: tuple[Turn, ...]

    @cached_property
    def system(self) -> str:
        return "\n\n".join(turn.text for turn in self.turns if turn.role in ("system", "developer"))

    @property
    def from_agent(self) -> bool:
        """False for utility calls, such as naming a chat, even when they quote the conversation."""
        return "tool_args" in self.system

    @property
    def message(self) -> str:
        """The user's latest message or intervention, without the host's wrapping."""
        return self._latest[0]

    @property
    def step(self) -> int:
        """How many replies the model has given since that message."""
        return self._latest[1]

    @cached_property
    def _latest(self) -> tuple[str, int]:
        replies = 0
        for turn in reversed(self.turns if self.from_agent else ()):
            if turn.role == "assistant":
                replies += 1
            elif turn.role == "user":
                start = max((found.end() for found in USER_MESSAGE.finditer(turn.text)), default=0)
                replies += len(EMPTY_REPLY.findall(turn.text, start))
                if start:
                    return str(json.JSONDecoder().raw_decode(turn.text, start)[0]), replies
        return "", replies


@dataclass(frozen=True)
class Reply:
    text: str = ""
    functions: list[Json] = field(default_factory=list)  # native calls: name, arguments
    delay: float = 0
    status: int = 200
    error_code: str = ""
    failures: int | None = None  # how many attempts get `status` before one succeeds; None is all


def call(tool: str, /, **arguments: object) -> Reply:
    """A tool call in Agent Zero's JSON form."""
    return Reply(json.dumps({"thoughts": ["Next step."], "tool_name": tool, "tool_args": arguments}))


def answer(text: str = "Done.") -> Reply:
    return call("response", text=text)


def native(tool: str, /, **arguments: object) -> Reply:
    """A tool call as the provider's own function call."""
    return Reply(functions=[{"name": tool, "arguments": json.dumps(arguments)}])


def outage(status: int = 500) -> Reply:
    return Reply(status=status)


def overflow() -> Reply:
    return Reply(status=400, error_code="context_length_exceeded")
