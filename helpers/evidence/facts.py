"""The facts that are recorded. No field can hold text from a user, a model or a tool."""

from enum import StrEnum
from typing import NamedTuple

from ..values import digest, keyed
from .kinds import Kind
from .outcome import Outcome

UNASSIGNED = ""  # the project of chats that have none
STOCK_AGENTS = ("agent0", "default", "developer", "hacker", "researcher", "tiny-local")  # the host's profiles


class Result(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    UNKNOWN = "unknown"


class Ending(StrEnum):
    ANSWERED = "answered"
    STOPPED = "stopped"
    NUDGED = "nudged"
    FAILED = "failed"
    OUTAGE = "outage"
    LOST = "lost"  # no end was seen


class Step(NamedTuple):
    message: str
    position: int
    depth: int
    tool: str | None  # a name that the host has registered
    result: Result
    kind: Kind | None
    error: str | None  # the nearest built-in class of the exception


class Exposure(NamedTuple):
    message: str
    trial: str
    treated: bool
    probability: float  # of the treated arm, when the message was assigned


class Message(NamedTuple):
    ref: str
    profile: str  # what the model was given
    exposure: Exposure | None
    reply: str | None  # see `reply_ref`
    ending: Ending
    iterations: int
    depth: int
    interventions: int
    outcome: Outcome

    @property
    def known(self) -> bool:
        return self.ending not in (Ending.OUTAGE, Ending.LOST)


Fact = Step | Exposure | Message


def reply_ref(context_id: str, log_id: str) -> str:
    """Names a final reply as the host's page knows it, so that a vote on it finds its message."""
    return digest("reply", context_id, log_id)


def error_class(error: BaseException) -> str:
    """The nearest built-in class. A library may make up class names from what it was sent."""
    return next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins")


class Origin(NamedTuple):
    """Where a fact comes from, in the host's own words. It stays in memory; the store gets a `Place`."""

    project: str
    chat: str
    model: str | None = None
    agent: str | None = None  # for a step: the Agent Zero profile that took it


class Place(NamedTuple):
    project: str
    chat: str
    model: str | None
    agent: str | None = None


class Names(NamedTuple):
    """Keyed references for names that people or clients choose."""

    key: bytes

    def project(self, name: str) -> str:
        return keyed(self.key, "project", name)

    def chat(self, context_id: str) -> str:
        return keyed(self.key, "chat", context_id)

    def model(self, name: str) -> str:
        return keyed(self.key, "model", name)

    def agent(self, profile: str) -> str:
        """A stock profile's name is nobody's text. Any other gets a reference short enough to copy."""
        return profile if profile in STOCK_AGENTS else f"own-{keyed(self.key, 'agent', profile)[:8]}"

    def place(self, origin: Origin) -> Place:
        model, agent = origin.model and self.model(origin.model), origin.agent and self.agent(origin.agent)
        return Place(self.project(origin.project), self.chat(origin.chat), model, agent)
