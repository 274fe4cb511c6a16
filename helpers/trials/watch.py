"""Watches every message served with the active profile, and says when to hold some out again."""

from math import log
from typing import NamedTuple

from ..evidence.outcome import Outcome
from .plan import Plan
from .sequential import Tally


class Watch(NamedTuple):
    cap: int
    usual: float
    rise: float = 0.0
    messages: int = 0


def start_watch(plan: Plan, tally: Tally) -> Watch:
    return Watch(plan.scale.mistakes, (tally.scores[1].treated_total + 1) / (tally.treated.messages + 2))


def observe(watch: Watch, outcome: Outcome) -> Watch:
    score = max(min(sum(outcome.mistakes.values()) / watch.cap, 1.0), outcome.hard_failure)
    step = log(4) * score - log(1 + 3 * watch.usual)
    return watch._replace(rise=max(watch.rise + step, 0.0), messages=watch.messages + 1)


def alarmed(watch: Watch) -> bool:
    return watch.rise >= 6


def due(watch: Watch) -> bool:
    return watch.messages >= 1000
