"""What crosses the pipe, one JSON value to a line. The host sends a task, then answers each request."""

from typing import Literal

from ..evidence.summary import SafeView
from ..replay.play import Played
from ..values import Value
from .candidate import Engine
from .findings import Finding

MAX_LINE = 1 << 20  # bytes from the worker


class Analyse(Value):
    engine: Literal[Engine.RLM, Engine.PREDICT]
    view: SafeView
    max_iters: int
    max_llm_calls: int
    max_output_chars: int


class Part(Value):
    """One component of a GEPA candidate: a problem, and the text that is meant to fix it."""

    problem: str
    weight: float  # its share of the evidence
    menu: tuple[str, ...]  # the texts that it may take
    cases: tuple[str, ...]  # those that its text bears on


class Baseline(Value):
    request: str
    played: Played  # with the incumbent


class Evolve(Value):
    parts: dict[str, Part]
    cases: dict[str, Baseline]


class Train(Value):
    """Free text for the one part `patch`. The cases are named, not shown."""

    seed: str
    train: tuple[str, ...]
    val: tuple[str, ...]
    max_plays: int
    max_chars: int


class Ask(Value):
    """One call to the analysis model, answered by its reply."""

    turns: tuple[tuple[Literal["system", "user", "assistant"], str], ...]


class Try(Value):
    """One case with these texts, answered by how it went, or by null once the budget is spent."""

    texts: dict[str, str]  # by part; empty for no change
    case: str


class Found(Value):
    findings: tuple[Finding, ...]


class Unusable(Value):
    """The model's reply could not be read."""

    unusable: Literal[True]


class Evolved(Value):
    texts: dict[str, str]
    reflected: bool  # false if the model gave no usable ranking, so a menu was tried in its own order


Task = Analyse | Evolve | Train
Request = Ask | Try
Answer = str | Played | None
Result = Found | Evolved | Unusable
