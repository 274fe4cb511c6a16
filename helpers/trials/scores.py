"""Turns a message's outcome into scores between 0 and 1. Higher is always worse."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from ..evidence.kinds import Kind
from ..evidence.outcome import Outcome

TOKEN_SPAN = 4.0  # the token score runs from e^-2 to e^2 times a usual message


class Scores(NamedTuple):
    targeted: float
    mistakes: float
    hard_failure: float
    stopped: float
    idleness: float
    tokens: float


class Scale(NamedTuple):
    """What scores 1 in this project, so that 2-step and 50-step messages both use the whole range."""

    targeted: int
    mistakes: int
    work: int
    log_tokens: float | None  # None: no history to take it from


def scale_of(targets: Sequence[Kind], history: Sequence[Outcome]) -> Scale:
    return Scale(
        targeted=_quantile([_targeted(targets, outcome) for outcome in history], 0.75),
        mistakes=_quantile([sum(outcome.mistakes.values()) for outcome in history], 0.75),
        work=_quantile([outcome.work for outcome in history], 0.5),
        log_tokens=fmean(map(log_clean_tokens, history)) if history else None,
    )


def score(targets: Sequence[Kind], scale: Scale, outcome: Outcome) -> Scores:
    """Counts are capped, so that one runaway message cannot decide a trial."""
    usual = 10.0 if scale.log_tokens is None else scale.log_tokens
    return Scores(
        min(_targeted(targets, outcome) / scale.targeted, 1.0),
        min(sum(outcome.mistakes.values()) / scale.mistakes, 1.0),
        float(outcome.hard_failure),
        float(outcome.stopped),
        max(1 - outcome.work / scale.work, 0.0),
        min(max(0.5 + (log_clean_tokens(outcome) - usual) / TOKEN_SPAN, 0.0), 1.0),
    )


def trouble(mistakes: float, outcome: Outcome) -> float:
    """One score for all that can go wrong with a message, given its mistakes as a share of the cap."""
    return 1.0 if mistakes > 1 or outcome.hard_failure or outcome.stopped else mistakes


def log_clean_tokens(outcome: Outcome) -> float:
    """What the message would have cost without the steps that were mistakes."""
    clean = max(outcome.steps - sum(outcome.mistakes.values()), 1)
    return math.log1p(outcome.tokens * clean / max(outcome.steps, 1))


def _targeted(targets: Sequence[Kind], outcome: Outcome) -> int:
    """With no targets, every mistake is one."""
    return sum([count for kind, count in outcome.mistakes.items() if not targets or kind in targets])


def _quantile(counts: list[int], share: float) -> int:
    return max(sorted(counts)[int(share * (len(counts) - 1))], 1) if counts else 1
