"""What replay needs from the model under test."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from ..evidence.kinds import Kind


class Outage(Exception):
    """The model gave no reply to judge. The message holds no content."""


class Misformatted(Exception):
    """The host would answer this reply with its format warning."""


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, Any]


class Turn(NamedTuple):
    role: Literal["user", "agent", "tool", "warning"]
    text: str
    tool: str = ""  # whose result this is
    failure: Kind | None = None  # the host adds its own notice for this, if it has one


class Model(Protocol):
    @property
    def tools(self) -> Collection[str]:
        """The names of the registered tools."""

    def ask(self, guidance: str, turns: Sequence[Turn]) -> str:
        """The next reply, from exactly one model call. Raises Outage.

        Replay catches nothing that this raises, so a budget can refuse a call by raising.
        """

    def parse(self, text: str) -> Call | None:
        """The call that the host would run, or None if it would show the text as the answer.

        Raises Misformatted if it would do neither.
        """
