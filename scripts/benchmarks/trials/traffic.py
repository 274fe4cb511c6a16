"""Simulated users. Nothing here knows how a verdict is reached."""

import math
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome

TARGET, OTHER = Kind.UNKNOWN_TOOL, Kind.BAD_ARGUMENTS
MESSAGES_A_DAY = 20
CHAT_LENGTH = 5  # the mean of a geometric distribution
SWING = 0.8  # how far drift or a chat moves a rate, as a share of the way to 0 or 1, whichever is nearer
DRIFT_PERIOD = 300
WORK = (0, 0, 1, 1, 2, 2, 3, 4, 6, 10)  # useful tool calls in a message, each as likely
CALL_TOKENS = 9_000


class Model(NamedTuple):
    """How the model behaves under one profile. Each rate is a chance per message."""

    target: float
    other: float = 0.0
    hard_failure: float = 0.01
    stopped: float = 0.03
    thumbs_down: float = 0.02
    tokens: float = 1.0  # a factor
    idle: float = 0.0  # it uses no tool, and so makes no mistake


class Scenario(NamedTuple):
    incumbent: Model
    candidate: Model
    steps: int = 1  # chances of the targeted mistake in a message
    drift: bool = False
    chats: bool = False  # half the chats are good and half bad
    late: bool = False  # an outcome arrives up to 10 messages late, or up to 60 if it holds a mistake
    carry_over: float = 0.0  # how much of the candidate's effect stays for the rest of a chat that had it


class Traffic:
    """One project's messages, in order: call `advance`, then `mistakes` or `outcome`."""

    def __init__(self, scenario: Scenario, rng: Random) -> None:
        self.scenario, self.rng, self.random = scenario, rng, rng.random
        self.phase = rng.uniform(0, math.tau)
        self.mood, self.exposed, self.idle = rng.choice((-1.0, 1.0)), False, False

    def advance(self) -> bool:
        """Moves to the next message, and says whether it opens a chat."""
        self.phase += math.tau / DRIFT_PERIOD
        if opens := self.random() * CHAT_LENGTH < 1:
            self.mood, self.exposed = 1.0 if self.random() < 0.5 else -1.0, False
        return opens

    def mistakes(self, treated: bool) -> tuple[int, int]:
        """The targeted mistakes and the others."""
        incumbent, candidate, steps, drift, chats, _, carry_over = self.scenario
        model, random = candidate if treated else incumbent, self.random
        rate = model.target
        if treated:
            self.exposed = True
        elif carry_over and self.exposed:
            rate += carry_over * (candidate.target - rate)
        if drift or chats:
            rate += SWING * min(rate, 1 - rate) * (self.mood if chats else math.sin(self.phase))
        self.idle = random() < model.idle
        if self.idle:
            return 0, 0
        targeted = int(random() < rate) if steps == 1 else sum([random() < rate for _ in range(steps)])
        return targeted, int(random() < model.other)

    def outcome(self, treated: bool) -> Outcome:
        scenario, random = self.scenario, self.random
        model = scenario.candidate if treated else scenario.incumbent
        targeted, other = self.mistakes(treated)
        work = scenario.steps - targeted if scenario.steps > 1 else WORK[int(random() * len(WORK))]
        work = 0 if self.idle else work
        steps = work + targeted + other + 1
        return Outcome(
            {TARGET: targeted, OTHER: other},
            steps,
            work,
            int(steps * CALL_TOKENS * model.tokens * 3 ** random()),  # a chat's history triples a call
            random() < model.hard_failure,
            random() < model.stopped,
        )

    def history(self, messages: int, treated: bool = False) -> Iterator[Outcome]:
        for _ in range(messages):
            self.advance()
            yield self.outcome(treated)

    def thumbs_down(self, treated: bool) -> bool:
        return self.random() < (self.scenario.candidate if treated else self.scenario.incumbent).thumbs_down

    def delay(self, outcome: Outcome) -> int:
        return self.rng.randint(0, 60 if any(outcome.mistakes.values()) else 10)
