"""What an experiment will test, frozen from the messages that came before it."""

import math
from collections.abc import Sequence
from enum import StrEnum

from pydantic import Field

from ..evidence.kinds import Kind
from ..evidence.outcome import Outcome
from ..values import Value
from .scores import Scale, Scores, scale_of, score

ALPHA = {"safe": 0.01, "balanced": 0.05, "aggressive": 0.10}
WEEK = 7 * 86_400
OPENING = 5  # outcomes at the opening share, before a trial splits its messages evenly
HORIZON, LIFETIME = 1000, 8 * WEEK  # a longer horizon gets a lifetime in proportion
MONITOR_HORIZON, MONITOR_LIFETIME = 200, 2 * WEEK
UNDERFILLED = 0.01  # the most that either arm may risk ending below `min_per_arm` at the horizon
TYPICAL = Scores(0.3, 0.3, 0.0, 0.0, 0.5, 0.5)  # counts as one more message of history
HOPELESS_MESSAGES, HOPELESS_SHARE = 10, 0.85


class Purpose(StrEnum):
    TRIAL = "trial"  # a candidate against the incumbent
    DIAGNOSTIC = "diagnostic"  # the same, but it never promotes
    REQUALIFICATION = "requalification"  # a trial of a proven profile on a new model
    MONITOR = "monitor"  # a small holdout just after activation; it looks for harm only
    ALARM = "alarm"  # an even split that makes an active profile prove itself again


class Plan(Value):
    purpose: Purpose
    targets: tuple[Kind, ...]
    alpha: float = Field(gt=0, lt=1)
    opening_share: float = Field(gt=0, lt=1)
    min_per_arm: int = Field(ge=1)
    horizon: int
    lifetime_seconds: int
    scale: Scale
    usual: Scores  # where the bets are first centred; a poor guess costs power, never validity
    no_harm: bool = (
        False  # the arms differ in a patch alone, which aims at better answers, not fewer mistakes
    )


def make_plan(
    purpose: Purpose,
    targets: Sequence[Kind],
    history: Sequence[Outcome],
    *,
    alpha: float,
    opening_share: float,
    min_per_arm: int,
    no_harm: bool = False,
) -> Plan:
    """`history` holds only messages from before the experiment, and may be short. No targets: every kind."""
    scale = scale_of(targets, history)
    rows = [TYPICAL, *(score(targets, scale, outcome) for outcome in history)]
    routine = purpose is Purpose.MONITOR
    horizon = MONITOR_HORIZON if routine else max(HORIZON, OPENING + _to_fill(min_per_arm))
    return Plan(
        purpose=purpose,
        targets=tuple(sorted(set(targets))),
        alpha=alpha,
        opening_share=opening_share,
        min_per_arm=min_per_arm,
        horizon=horizon,
        lifetime_seconds=MONITOR_LIFETIME if routine else LIFETIME * horizon // HORIZON,
        scale=scale,
        usual=Scores(*(sum(column) / len(rows) for column in zip(*rows, strict=True))),
        no_harm=no_harm,
    )


def hopeless(history: Sequence[Outcome]) -> bool:
    """Whether the model fails almost every call. One that errs on each message but recovers does not."""
    steps = sum(outcome.steps for outcome in history)
    mistakes = sum(sum(outcome.mistakes.values()) for outcome in history)
    return len(history) >= HOPELESS_MESSAGES and mistakes > HOPELESS_SHARE * steps


def _to_fill(per_arm: int) -> int:
    """Evenly split messages that fill both arms, from the Hoeffding bound 2 exp(-2 (n/2 - per_arm)^2 / n)."""
    slack = math.log(2 / UNDERFILLED) / 2
    return math.ceil((math.sqrt(slack) + math.sqrt(slack + 2 * per_arm)) ** 2)
