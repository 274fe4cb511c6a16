"""Plays a task and keeps what training and the gates need: the reply, and what it cost."""

from collections.abc import Sequence
from typing import NamedTuple

from ..evidence.kinds import Kind
from ..guidance.catalogue import estimate_tokens
from ..replay import judges
from ..replay.case import Case
from ..replay.judges import Complete
from ..replay.model import Call, Model, Turn
from ..replay.play import play
from ..values import Value, digest

MAX_REPLY = 1500  # characters kept


class Attempt(Value):
    passed: bool
    mistake: Kind | None
    feedback: str
    reply: str
    tokens: int  # an estimate, over all the calls to the model under test


class Tested(NamedTuple):
    """The model under test, and the model that grades rubrics and reflects on failures."""

    model: Model
    complete: Complete
    name: str
    setup: str  # a digest of the system prompt and of all else that bears on a reply or its grade
    prompt_tokens: int  # what every call costs before the task

    def key(self, *parts: str) -> str:
        """Names a result, so that it is reused only where all that led to it is the same."""
        return digest(self.name, self.setup, judges.VERSION, *parts)

    def attempt(self, case: Case, guidance: str) -> Attempt:
        meter = _Meter(self.model, self.prompt_tokens)
        passed, mistake, feedback, _ = play(case, guidance, meter, self.complete)
        reply = meter.reply[:MAX_REPLY]
        return Attempt(passed=passed, mistake=mistake, feedback=feedback, reply=reply, tokens=meter.tokens)


class _Meter:
    def __init__(self, model: Model, prompt_tokens: int) -> None:
        self._model, self._prompt_tokens = model, prompt_tokens
        self.tools, self.tokens, self.reply = model.tools, 0, ""

    def ask(self, guidance: str, turns: Sequence[Turn]) -> str:
        self.reply = self._model.ask(guidance, turns)
        texts = (guidance, *(turn.text for turn in turns), self.reply)
        self.tokens += self._prompt_tokens + sum(map(estimate_tokens, texts))
        return self.reply

    def parse(self, text: str) -> Call | None:
        call = self._model.parse(text)
        if call and call.tool == "response":
            self.reply = str(call.arguments.get("text") or text)
        return call
