"""Plays one case. It ends at the first wrong reply, so a failure costs no further calls."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from ..evidence.arguments import arguments_missing
from ..evidence.kinds import Kind
from ..evidence.replies import is_broken_call
from .case import Called, Case, Step
from .judges import Complete, Judged
from .model import Call, Misformatted, Model, Turn


class Played(NamedTuple):
    passed: bool
    mistake: Kind | None  # None for a pass, and for a sound call that did the wrong thing
    feedback: str  # made from the case alone, never from the model's words
    calls: int


def play(case: Case, guidance: str, model: Model, grader: Complete | None = None) -> Played:
    """Whatever `model.ask` raises passes through: an outage or a refusal is never a score."""
    turns = [Turn("user", case.request), *(turn for past in case.history for turn in past.turns())]
    ahead: list[Called] = [*case.steps, case.check]
    previous = case.history[-1].reply if case.history else None
    calls = 0
    while True:
        reply = model.ask(guidance, tuple(turns))
        calls += 1
        call = _read(reply, turns, model)
        if isinstance(call, Kind):
            return _failed(call, ahead, calls)
        if call == previous and turns[-1].failure and not _next(ahead, call):
            return _failed(Kind.REPEATED_FAILURE, ahead, calls)
        step = _next(ahead, call)
        if step is None:
            sprung = (kind for kind, traps in case.traps.items() if any(trap.fits(call) for trap in traps))
            return _failed(next(sprung, None), ahead, calls)
        if isinstance(step, Judged) and not step.accepts(
            case.request, str(call.arguments.get("text")), grader
        ):
            return Played(False, None, f"Wrong answer. {step.wanted}", calls)
        if not isinstance(step, Step):
            return Played(True, None, "Passed.", calls)
        turns += [Turn("agent", reply), Turn("tool", step.result, call.tool, step.failure)]
        ahead, previous = ahead[ahead.index(step) + 1 :], call


def _read(reply: str, turns: Sequence[Turn], model: Model) -> Call | Kind:
    """The sound call in a reply, or the mistake that a live chat would record for it."""
    if reply == next((turn.text for turn in reversed(turns) if turn.role == "agent"), ""):
        return Kind.REPEATED_REPLY
    try:
        call = model.parse(reply)
    except Misformatted:
        return Kind.MISFORMATTED_REPLY
    if call is None:
        return Kind.BROKEN_CALL if is_broken_call(reply, model.tools) else Call("response", {"text": reply})
    if call.tool not in model.tools:
        return Kind.UNKNOWN_TOOL
    if arguments_missing(call.tool, call.arguments):
        return Kind.BAD_ARGUMENTS
    if call.tool == "response":
        return Call("response", {"text": call.arguments.get("text") or call.arguments.get("message", "")})
    return call


def _next(ahead: Sequence[Called], call: Call) -> Called | None:
    """The step that this call takes, passing over optional ones."""
    for step in ahead:
        if step.passes(call):
            return step
        if not (isinstance(step, Step) and step.optional):
            break
    return None


def _failed(mistake: Kind | None, ahead: Sequence[Called], calls: int) -> Played:
    tool, arguments = ahead[0].example
    problem = mistake.label if mistake else "Well formed, but not what the task needed"
    if isinstance(ahead[-1], Judged):
        return Played(False, mistake, f"{problem}. {ahead[-1].wanted}", calls)
    return Played(False, mistake, f"{problem}. A right call: {tool} {json.dumps(arguments)}", calls)
