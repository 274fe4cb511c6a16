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


class Purpose(StrEnum):
    TRIAL = "trial"
    DIAGNOSTIC = "diagnostic"
    REQUALIFICATION = "requalification"
    MONITOR = "monitor"
    ALARM = "alarm"


class Plan(Value):
    purpose: Purpose
    targets: tuple[Kind, ...]
    alpha: float = Field(gt=0, lt=1)
    opening_share: float = Field(gt=0, lt=1)
    min_per_arm: int = Field(ge=1)
    horizon: int
    lifetime_seconds: int
    scale: Scale
    usual: Scores


def make_plan(
    purpose: Purpose,
    targets: Sequence[Kind],
    history: Sequence[Outcome],
    *,
    alpha: float,
    opening_share: float,
    min_per_arm: int,
) -> Plan:
    scale = scale_of(targets, history)
    rows = [Scores(0.3, 0.3, 0.0, 0.0, 0.5, 0.5), *(score(targets, scale, outcome) for outcome in history)]
    horizon = 200 if purpose is Purpose.MONITOR else max(1000, math.ceil(2.4 * min_per_arm))
    return Plan(
        purpose=purpose,
        targets=tuple(sorted(set(targets))),
        alpha=alpha,
        opening_share=opening_share,
        min_per_arm=min_per_arm,
        horizon=horizon,
        lifetime_seconds=(2 if purpose is Purpose.MONITOR else 8) * WEEK,
        scale=scale,
        usual=Scores(*(sum(column) / len(rows) for column in zip(*rows, strict=True))),
    )


def hopeless(history: Sequence[Outcome]) -> bool:
    """Whether the model fails almost every call. One that errs on each message but recovers does not."""
    steps = sum(outcome.steps for outcome in history)
    mistakes = sum(sum(outcome.mistakes.values()) for outcome in history)
    return len(history) >= 10 and mistakes > 0.85 * steps
