"""The running tally of an experiment, and its verdict."""

import math
from enum import StrEnum
from typing import NamedTuple

from ..evidence.outcome import Outcome
from .betting import Comparison, Side
from .plan import Plan, Purpose
from .scores import TOKEN_SPAN, score


class Arm(NamedTuple):
    messages: int = 0
    with_mistake: int = 0


class Tally(NamedTuple):
    treated: Arm = Arm()
    control: Arm = Arm()
    scores: tuple[Comparison, ...] = (Comparison(),) * 6
    thumbs_down: Side = Side()

    @property
    def messages(self) -> int:
        return self.treated.messages + self.control.messages


class Verdict(StrEnum):
    PASSED = "passed"
    WOULD_PASS = "would_pass"
    HARMFUL = "harmful"
    MORE_HARD_FAILURES = "more_hard_failures"
    MORE_STOPS = "more_stops"
    MORE_THUMBS_DOWN = "more_thumbs_down"
    TOO_MANY_TOKENS = "too_many_tokens"
    DOES_LESS = "does_less"
    NO_MEASURABLE_DIFFERENCE = "no_measurable_difference"
    RETAINED = "retained"
    NO_LONGER_HELPS = "no_longer_helps"

    @property
    def promotes(self) -> bool:
        return self is Verdict.PASSED

    @property
    def undoes(self) -> bool:
        """Whether a monitor that ends this way rolls the active profile back."""
        return self not in (self.PASSED, self.WOULD_PASS, self.NO_MEASURABLE_DIFFERENCE, self.RETAINED)


def share(plan: Plan, tally: Tally) -> float:
    """The probability that the next message is treated."""
    if plan.purpose is Purpose.MONITOR:
        return 0.9
    return plan.opening_share if plan.purpose is not Purpose.ALARM and tally.messages < 10 else 0.5


def record(plan: Plan, tally: Tally, treated: bool, probability: float, outcome: Outcome) -> Tally:
    """Adds one message. `probability` is the share that was recorded when it was assigned."""
    arm = tally.treated if treated else tally.control
    arm = Arm(arm.messages + 1, arm.with_mistake + any(outcome.mistakes.values()))
    rows = zip(tally.scores, plan.usual, score(plan.targets, plan.scale, outcome), strict=True)
    return Tally(
        arm if treated else tally.treated,
        tally.control if treated else arm,
        tuple([comparison.after(usual, treated, probability, value) for comparison, usual, value in rows]),
        tally.thumbs_down,
    )


def record_thumbs_down(plan: Plan, tally: Tally, treated: bool, probability: float) -> Tally:
    return tally._replace(thumbs_down=tally.thumbs_down.after(treated - probability, probability, 0.0))


def verdict(plan: Plan, tally: Tally, *, expired: bool = False) -> Verdict | None:
    """None while the experiment should go on, which is never once it has expired."""
    targeted, mistakes, hard_failure, stopped, idleness, tokens = tally.scores
    monitoring = plan.purpose in (Purpose.MONITOR, Purpose.ALARM)
    if mistakes.rose.evidence() >= (30 if monitoring else 6):
        return Verdict.HARMFUL
    worry, guardrail = max(
        (hard_failure.rose.evidence(), Verdict.MORE_HARD_FAILURES),
        (stopped.rose.evidence(), Verdict.MORE_STOPS),
        (tally.thumbs_down.evidence(), Verdict.MORE_THUMBS_DOWN),
        (idleness.rose.evidence(0.05), Verdict.DOES_LESS),
        (tokens.rose.evidence(math.log(1.5) / TOKEN_SPAN), Verdict.TOO_MANY_TOKENS),
    )
    if worry >= 100:
        return guardrail
    over = expired or tally.messages >= plan.horizon
    if plan.purpose is Purpose.MONITOR:
        return Verdict.RETAINED if over else None
    helps = targeted.fell.evidence() >= 1 / plan.alpha and mistakes.fell.evidence() >= 2 and worry < 2
    futile = targeted.rose.evidence(-0.4 * targeted.total / max(targeted.messages, 1)) >= 50
    if monitoring:
        return Verdict.NO_LONGER_HELPS if futile else Verdict.RETAINED if helps or over else None
    if helps and min(tally.treated.messages, tally.control.messages) >= plan.min_per_arm:
        return Verdict.WOULD_PASS if plan.purpose is Purpose.DIAGNOSTIC else Verdict.PASSED
    return Verdict.NO_MEASURABLE_DIFFERENCE if futile or over else None
