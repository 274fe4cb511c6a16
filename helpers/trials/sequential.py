"""The running tally of an experiment, and its verdict.

One rule carries the error guarantee: the evidence that targeted mistakes fell must reach
1 / alpha. Every other rule can only withhold a promotion or end an experiment, so none can raise that error.
Thresholds are amounts of evidence (see `betting`): chance alone reaches N at most once in N experiments.
"""

import math
from enum import StrEnum
from operator import add
from typing import NamedTuple

from ..evidence.outcome import Outcome
from .betting import Bet
from .plan import OPENING, Plan, Purpose
from .scores import TOKEN_SPAN, Scores, score, trouble

MONITOR_SHARE = 0.9
PRIOR_MESSAGES = 10  # what the plan's usual scores weigh against the experiment's own, in the centre

TOKEN_MARGIN = math.log(1.5) / TOKEN_SPAN  # 1.5 times the tokens, on the scale of their score
HARM_MARGIN = 0.15  # a patch must show that it adds less than this to the score for mistakes
IDLENESS_MARGIN = 0.05  # a rule may spare a few needless calls

# A promotion waits for all of these.
FELL_OVERALL = 2.5  # at least this much evidence that mistakes of all kinds fell
SEEMS_IDLE = 2.5  # less than this that the candidate does less
MOST_IDLENESS = 0.22  # the share of the usual work that may go undone
MOST_INCIDENTS = 0.12  # the rise in each of hard failures, stops and thumbs-down, a message

FAIR_HEARING = 500  # a re-check that expires with fewer messages gives the rule the benefit of the doubt


class Limits(NamedTuple):
    harm: float  # evidence that mistakes rose
    backfired: float  # less will do if there is as much that its own targets rose
    guardrail: float
    futility: float  # evidence that targeted mistakes fell has sunk to this: Wald's lower boundary


# An unproven candidate is dropped on suspicion. A proven rule faces many checks, so each asks for more.
UNPROVEN = Limits(harm=5.0, backfired=3.5, guardrail=25.0, futility=0.02)
# With no gain to end its trial early, a patch meets more runs of bad luck.
APPROVED = UNPROVEN._replace(harm=10.0, backfired=10.0)
PROVEN = Limits(harm=30.0, backfired=20.0, guardrail=300.0, futility=0.002)


class Arm(NamedTuple):
    messages: int = 0
    with_mistake: int = 0
    trouble: float = 0.0  # summed over the messages; the watch starts from its mean


class Tally(NamedTuple):
    """All that an experiment remembers. Its size is fixed and its numbers stay finite."""

    treated: Arm = Arm()
    control: Arm = Arm()
    totals: Scores = Scores(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    targeted_fell: Bet = Bet()
    targeted_rose: Bet = Bet()
    mistakes_fell: Bet = Bet()
    mistakes_rose: Bet = Bet()
    hard_failures: Bet = Bet()
    stops: Bet = Bet()
    idleness: Bet = Bet()
    tokens: Bet = Bet()
    thumbs_down: Bet = Bet()

    @property
    def messages(self) -> int:
        return self.treated.messages + self.control.messages


class Verdict(StrEnum):
    PASSED = "passed"
    WOULD_PASS = "would_pass"
    HARMFUL = "harmful"  # of a candidate this is a precaution, not a proof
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


GUARDRAILS = (
    Verdict.MORE_HARD_FAILURES,
    Verdict.MORE_STOPS,
    Verdict.MORE_THUMBS_DOWN,
    Verdict.DOES_LESS,
    Verdict.TOO_MANY_TOKENS,
)
MONITORS = (Purpose.MONITOR, Purpose.ALARM)


def share(plan: Plan, tally: Tally) -> float:
    """The probability that the next message is treated.

    It depends on the count of outcomes alone, so it gives away nothing about the arm of a message whose
    outcome is still to come. That keeps the bets fair when outcomes arrive out of order.
    """
    if plan.purpose in MONITORS:
        return MONITOR_SHARE if plan.purpose is Purpose.MONITOR else 0.5
    return plan.opening_share if tally.messages < OPENING else 0.5


def record(plan: Plan, tally: Tally, treated: bool, probability: float, outcome: Outcome) -> Tally:
    """Adds one message, once. `probability` is the share that was recorded when it was assigned.

    A message that could not have been held out has the probability 1: it is counted, but is no evidence.
    """
    now, usual, totals, p = score(plan.targets, plan.scale, outcome), plan.usual, tally.totals, probability
    weight = PRIOR_MESSAGES + tally.messages
    targeted, mistakes, hard_failure, stopped, idleness, tokens = [
        (PRIOR_MESSAGES * prior + total) / weight for prior, total in zip(usual, totals, strict=True)
    ]
    arm = tally.treated if treated else tally.control
    arm = Arm(
        arm.messages + 1, arm.with_mistake + (now.mistakes > 0), arm.trouble + trouble(now.mistakes, outcome)
    )
    return Tally(
        arm if treated else tally.treated,
        tally.control if treated else arm,
        Scores._make(map(add, totals, now)),
        tally.targeted_fell.after(treated, p, 1 - now.targeted, 1 - targeted),
        tally.targeted_rose.after(treated, p, now.targeted, targeted),
        tally.mistakes_fell.after(treated, p, 1 - now.mistakes, 1 - mistakes),
        tally.mistakes_rose.after(treated, p, now.mistakes, mistakes),
        tally.hard_failures.after(treated, p, now.hard_failure, hard_failure),
        tally.stops.after(treated, p, now.stopped, stopped),
        tally.idleness.after(treated, p, now.idleness, idleness),
        tally.tokens.after(treated, p, now.tokens, tokens),
        tally.thumbs_down.after(treated, p, 0.0, 0.0),
    )


def record_thumbs_down(plan: Plan, tally: Tally, treated: bool, probability: float) -> Tally:
    """At most once a message, at any time. With a centre of 0, its round paid nothing until now."""
    bet = tally.thumbs_down.after(treated, probability, 1.0, 0.0)
    return tally._replace(thumbs_down=bet._replace(exposure=tally.thumbs_down.exposure))


def verdict(plan: Plan, tally: Tally, *, expired: bool = False) -> Verdict | None:
    """None while the experiment should go on, which is never once it has expired. Ask at any time."""
    monitoring = plan.purpose in MONITORS
    limits = PROVEN if monitoring else APPROVED if plan.no_harm else UNPROVEN
    harm = tally.mistakes_rose.evidence()
    if harm >= limits.harm or (
        harm >= limits.backfired and tally.targeted_rose.evidence() >= limits.backfired
    ):
        return Verdict.HARMFUL
    worries = (
        tally.hard_failures.evidence(),
        tally.stops.evidence(),
        tally.thumbs_down.evidence(),
        tally.idleness.evidence(IDLENESS_MARGIN),
        tally.tokens.evidence(TOKEN_MARGIN),
    )
    worry = max(worries)
    if worry >= limits.guardrail:
        return GUARDRAILS[worries.index(worry)]
    over = expired or tally.messages >= plan.horizon
    benefit = tally.mistakes_fell.evidence(-HARM_MARGIN) if plan.no_harm else tally.targeted_fell.evidence()
    # Mistakes were not merely traded for others. Those dilute the effect, so the smallest stake suits it.
    fell_overall = plan.no_harm or tally.mistakes_fell.small >= math.log(FELL_OVERALL)
    helps = benefit >= 1 / plan.alpha and fell_overall and _worth_it(tally)
    futile = benefit <= limits.futility and not plan.no_harm
    if monitoring:
        if plan.purpose is Purpose.MONITOR:
            return Verdict.RETAINED if over else None
        if futile or (over and not helps and not plan.no_harm and _shows_nothing(tally)):
            return Verdict.NO_LONGER_HELPS
        return Verdict.RETAINED if helps or over else None
    if helps and min(tally.treated.messages, tally.control.messages) >= plan.min_per_arm:
        return Verdict.WOULD_PASS if plan.purpose is Purpose.DIAGNOSTIC else Verdict.PASSED
    return Verdict.NO_MEASURABLE_DIFFERENCE if futile or over else None


def _worth_it(tally: Tally) -> bool:
    """Each guardrail is a standard error inside its limit."""
    limits = (
        (tally.hard_failures, MOST_INCIDENTS),
        (tally.stops, MOST_INCIDENTS),
        (tally.thumbs_down, MOST_INCIDENTS),
        (tally.idleness, MOST_IDLENESS),
        (tally.tokens, TOKEN_MARGIN),
    )
    return tally.idleness.evidence(IDLENESS_MARGIN) < SEEMS_IDLE and all(
        bet.estimate + bet.standard_error <= limit for bet, limit in limits
    )


def _shows_nothing(tally: Tally) -> bool:
    """After a fair hearing, the benefit is still within a standard error of none."""
    fell = tally.targeted_fell
    return tally.messages >= FAIR_HEARING and fell.estimate <= fell.standard_error
