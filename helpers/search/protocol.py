"""What crosses the pipe, one JSON value to a line. The host sends a task, then answers each request."""

from typing import Literal

from ..evidence.kinds import Kind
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
    """One mistake to work on."""

    kind: Kind
    problem: str
    share: float  # of recent messages


class Option(Value):
    """One text that a rule may take."""

    rule: str
    text: str
    parts: tuple[int, ...]  # those that it is aimed at
    variant: bool  # an earlier option differs from it only in a parameter


class Drill(Value):
    request: str
    family: str
    calls: int
    parts: tuple[int, ...]  # those that it can show
    baseline: Played | None  # how the incumbent did, if it has played


class Evolve(Value):
    parts: tuple[Part, ...]
    menu: tuple[Option, ...]
    drills: dict[str, Drill]
    plays: int  # that are left
    calls: int  # to the model, about


class Train(Value):
    """Free text for `patch`. The cases are named, not shown."""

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

    texts: dict[str, str]  # by rule, or the one text `patch`
    case: str


class Permit(Value):
    """Answered by whether these texts may be proposed together."""

    texts: dict[str, str]


class Found(Value):
    findings: tuple[Finding, ...]


class Unusable(Value):
    """The model's reply could not be read."""

    unusable: Literal[True]


class Evolved(Value):
    texts: dict[str, str]
    reflected: bool  # false if the model gave no usable ranking, so the menu was tried in its own order


Task = Analyse | Evolve | Train
Request = Ask | Try | Permit
Answer = str | bool | Played | None
Result = Found | Evolved | Unusable
