"""Watches every message served with the active profile, and says when to hold some out again.

This is Page's CUSUM. It has no control group and cannot tell a bad rule from a hard week, so it never undoes
anything: `alarmed` and `due` both ask for a `Purpose.ALARM` experiment, whose verdict decides.
"""

from math import log
from typing import NamedTuple

from ..evidence.outcome import Outcome
from .plan import Plan
from .scores import trouble
from .sequential import Tally

ODDS_RATIO = 4  # the rise in trouble that it is quickest to see
ALARM_LEVEL = 6.0  # while trouble stays usual, false alarms are over e^6 (400) messages apart on average
RECHECK_MESSAGES = 1500


class Watch(NamedTuple):
    cap: int  # the mistakes in a message that score 1
    usual: float
    rise: float = 0.0
    messages: int = 0


def start_watch(plan: Plan, tally: Tally) -> Watch:
    """From the trial that passed, and afresh from each `Purpose.ALARM` experiment that retains the rule."""
    return Watch(plan.scale.mistakes, (tally.treated.trouble + 1) / (tally.treated.messages + 2))


def observe(watch: Watch, outcome: Outcome) -> Watch:
    cap, usual, rise, messages = watch
    score = trouble(sum(outcome.mistakes.values()) / cap, outcome)
    rise += log(ODDS_RATIO) * score - log(1 + (ODDS_RATIO - 1) * usual)
    return Watch(cap, usual, rise if rise > 0 else 0.0, messages + 1)


def alarmed(watch: Watch) -> bool:
    """Trouble has risen since the rule last proved itself."""
    return watch.rise >= ALARM_LEVEL


def due(watch: Watch) -> bool:
    """It is time for the rule to show again that it earns its tokens."""
    return watch.messages >= RECHECK_MESSAGES
