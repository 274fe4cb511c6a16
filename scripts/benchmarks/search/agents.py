"""Simulated agents with planted weaknesses. Search reaches one only through `ask`, as it does a model.

An agent has one to three weaknesses, each a mistake that it makes on 30 to 90% of the drills that bear on
it. Of the rules aimed at that mistake, 60% can reach the agent, and half of their wordings then work. 15%
of all rules hurt on every drill, and so does length. Nothing here depends on the catalogue's order.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from math import prod
from random import Random
from statistics import fmean
from typing import NamedTuple

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Blame, Kind
from usr.plugins.dspy_rlm.helpers.evidence.summary import SafeView, StepView
from usr.plugins.dspy_rlm.helpers.guidance.catalogue import RULES, estimate_tokens
from usr.plugins.dspy_rlm.helpers.guidance.profile import MAX_RULES, Choice, compose, options, variants
from usr.plugins.dspy_rlm.helpers.replay.case import Case, Partition, written
from usr.plugins.dspy_rlm.helpers.replay.drills import bearing_on, drills, search_cases
from usr.plugins.dspy_rlm.helpers.replay.model import Call, Misformatted, Turn

MISTAKES = [kind for kind in Kind if kind.blame is Blame.MISTAKE]
MESSAGES = 200
STEADY = 0.75  # the share of plays that keep a drill's own luck; any change of prompt redraws the rest
CASES = [case for partition in Partition for case in drills(partition)]
HOLDOUT = drills(Partition.HOLDOUT)
TOOLS = {step.example.tool for case in CASES for step in (*case.steps, case.check)}
LINES = {
    rule.render(choice.wording, choice.parameters): choice
    for rule in RULES.values()
    for choice in variants(rule)
}
WRONG = {
    Kind.UNKNOWN_TOOL: written(Call("run", {"command": "ls"})),
    Kind.BAD_ARGUMENTS: written(Call("code_execution_tool", {"arg": "ls"})),
    Kind.MISFORMATTED_REPLY: "",
    Kind.BROKEN_CALL: '{"thoughts": ["Next"], "tool_name": "code_execution_tool", "tool_args": {',
}
ASTRAY = written(Call("code_execution_tool", {"runtime": "terminal", "code": ":"}))
# For the mistakes that cannot happen with any other tool.
TOOL_OF = {
    Kind.TERMINAL_HANG: "code_execution_tool",
    Kind.BUSY_TERMINAL: "code_execution_tool",
    Kind.PATCH_WITHOUT_READ: "text_editor",
}


class Weakness(NamedTuple):
    kind: Kind
    tool: str | None
    rate: float
    cures: dict[Choice, float]

    def bears_on(self, case: Case) -> bool:
        used = {step.example.tool for step in (*case.steps, case.check)}
        return self.kind in case.kinds and (self.kind is not Kind.BAD_ARGUMENTS or self.tool in used)


class Agent:
    tools: Collection[str] = TOOLS

    def __init__(self, seed: int) -> None:
        self.calls = 0
        self._seed = seed
        draw = Random(f"agent {seed}")
        testable = [k for k in MISTAKES if bearing_on(HOLDOUT, [k]) and bearing_on(search_cases(), [k])]
        self._weaknesses = [_weakness(kind, draw) for kind in draw.sample(testable, draw.randint(1, 3))]
        self._harm = {rule: draw.uniform(0.05, 0.25) for rule in RULES if draw.random() < 0.15}
        self._slips = draw.uniform(0, 0.1)
        self._slips_per_token = draw.uniform(0.005, 0.02) / 100

    def ask(self, guidance: str, turns: Sequence[Turn]) -> str:
        self.calls += 1
        case, done = _locate(turns)
        steps = (*case.steps, case.check)
        steady = self._luck(case.id, guidance) < STEADY
        for cause, chance in self._risks(case, guidance):
            fires = self._luck(case.id, cause, "" if steady else guidance + ".") < chance
            if fires and done == int(self._luck(case.id, cause) * len(steps)):
                return WRONG.get(cause, ASTRAY) if cause else ASTRAY
        tool, arguments = steps[done].example
        return json.dumps({"thoughts": [f"Step {done}."], "tool_name": tool, "tool_args": arguments})

    def parse(self, text: str) -> Call | None:
        if not text:
            raise Misformatted
        if not text.endswith("}"):
            return None
        reply = json.loads(text)
        return Call(reply["tool_name"], reply["tool_args"])

    def evidence(self) -> SafeView:
        """Its weaknesses show, among chance mistakes and a harmless one that only follows another."""
        draw = Random(f"evidence {self._seed}")
        own = [weakness.kind for weakness in self._weaknesses]
        follower = draw.choice([kind for kind in MISTAKES if kind not in own])
        follows = draw.choice([0, 0.8])
        shares = [draw.uniform(0.1, 0.4) for _ in own]
        messages = []
        for _ in range(MESSAGES):
            steps = []
            for weakness, share in zip(self._weaknesses, shares, strict=True):
                if draw.random() < weakness.rate * share:
                    steps.append(StepView(kind=weakness.kind, tool=weakness.tool))
                    if weakness.kind is own[0] and draw.random() < follows:
                        steps.append(StepView(kind=follower, tool=TOOL_OF.get(follower)))
            steps += [StepView(kind=k, tool=TOOL_OF.get(k)) for k in MISTAKES if draw.random() < 0.005]
            messages.append((*steps, StepView(tool="response", succeeded=True)))
        return SafeView(messages=tuple(messages))

    def gain(self, guidance: str) -> float:
        """The exact expected rise in the share of holdout drills passed. Only the benchmark may ask."""
        return self._success(guidance) - self._success("")

    def best_gain(self) -> float:
        working = {c.rule + str(c.wording): c for w in self._weaknesses for c in w.cures if w.cures[c] > 0.5}
        return max(
            self.gain(compose(choices).guidance)
            for size in range(MAX_RULES + 1)
            for choices in combinations(working.values(), size)
            if len({choice.rule for choice in choices}) == size
        )

    def _success(self, guidance: str) -> float:
        return fmean(prod(1 - chance for _, chance in self._risks(case, guidance)) for case in HOLDOUT)

    def _risks(self, case: Case, guidance: str) -> Iterable[tuple[Kind | None, float]]:
        choices = [LINES[line] for line in guidance.split("\n- ")[1:]]
        for weakness in self._weaknesses:
            if weakness.bears_on(case):
                yield weakness.kind, weakness.rate * prod(1 - weakness.cures.get(c, 0) for c in choices)
        sound = (1 - self._slips) * (1 - self._slips_per_token) ** estimate_tokens(guidance)
        yield None, 1 - sound * prod(1 - self._harm.get(choice.rule, 0) for choice in choices)

    def _luck(self, *about: object) -> float:
        return Random(f"{self._seed} {[str(each) for each in about]}").random()


def _weakness(kind: Kind, draw: Random) -> Weakness:
    tool = TOOL_OF.get(kind)
    if kind is Kind.BAD_ARGUMENTS:
        tool = draw.choice(["code_execution_tool", "text_editor"])
    choices = options(kind, tool)
    reaches = {rule: draw.random() < 0.6 for rule in sorted({choice.rule for choice in choices})}
    cure = {
        (rule, wording): draw.uniform(0.7, 1)
        if reaches[rule] and draw.random() < 0.5
        else draw.uniform(0, 0.1)
        for rule, wording in sorted({(choice.rule, choice.wording) for choice in choices})
    }
    return Weakness(kind, tool, draw.uniform(0.3, 0.9), {c: cure[c.rule, c.wording] for c in choices})


def _locate(turns: Sequence[Turn]) -> tuple[Case, int]:
    """The drill being played, and how many of its steps are done."""
    for case in sorted(CASES, key=lambda case: -len(case.history)):
        past = [turn for exchange in case.history for turn in exchange.turns()]
        if case.request == turns[0].text and past == list(turns[1 : 1 + len(past)]):
            return case, (len(turns) - 1 - len(past)) // 2
    raise LookupError("These turns belong to no drill.")
