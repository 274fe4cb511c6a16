"""Asks a model for patterns in the safe view: RLM explores it with code, Predict reads a tally of it."""

import json
from collections import Counter

import dspy

from ..evidence.kinds import Blame, Kind
from ..evidence.summary import SafeView
from ..search.candidate import Engine
from ..search.findings import RECURRING, Finding, failures
from ..search.protocol import Analyse, Found
from .sandbox import interpreter

TASK = f"""\
An AI agent's recent work is recorded as messages, each a list of steps. A step has a `tool`, a `depth`
(above 0 for a subordinate agent), an `agent` (the profile of the agent that took it) and, if it failed,
a `kind`. These kinds are the agent's own mistakes:
{", ".join(kind for kind in Kind if kind.blame is Blame.MISTAKE)}.
Find the mistakes most worth fixing, the most important first, and what plain counts would miss about them.
Set `after` if the previous failed step of the same message is usually of one kind, `tool` if the mistake
is confined to one tool, `agent` if it is confined to one of several profiles, and `subordinate` if it is
confined to subordinate agents. A finding must hold in at least {RECURRING} messages, and in at least half of
those that have its mistake."""
TALLY_ROWS = 60


def analyse(task: Analyse) -> Found:
    findings = {"findings": (list[Finding], dspy.OutputField())}
    if task.engine is Engine.PREDICT:
        signature = dspy.Signature({"tally": (str, dspy.InputField())} | findings, TASK)
        return Found(findings=dspy.Predict(signature)(tally=tally(task.view)).findings)
    explorer = dspy.RLM(
        dspy.Signature({"messages": (list, dspy.InputField())} | findings, TASK),
        max_iters=task.max_iters,
        max_llm_calls=task.max_llm_calls,
        max_output_chars=task.max_output_chars,
        interpreter_factory=interpreter,
    )
    messages = [
        [step.model_dump(mode="json") | {"agent": step.agent} for step in message]
        for message in task.view.messages
    ]
    return Found(findings=explorer(messages=messages).findings)


def tally(view: SafeView) -> str:
    """The commonest failures in their setting, one to a line, with the number of messages that have each."""
    rows = Counter(finding for message in view.messages for finding in dict.fromkeys(failures(message)))
    return "\n".join(
        json.dumps(dict(finding) | {"messages": count}) for finding, count in rows.most_common(TALLY_ROWS)
    )
