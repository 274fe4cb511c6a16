"""What the dashboard says about an experiment. Nothing here bears on a verdict."""

from math import ceil, exp, log

from ..values import Value
from .betting import LOG_CEILING, MEDIUM, STAKES, WEIGHTS
from .plan import OPENING, Plan, Purpose
from .sequential import HARM_MARGIN, MONITORS, PRIOR_MESSAGES, PROVEN, UNPROVEN, Tally, verdict

LEAST_VARIANCE = 1e-4
NEAREST = 0.5  # the least log evidence taken to be missing: a verdict may be waiting on a guardrail


class Effect(Value):
    """The change in targeted mistakes a message, counting at most `cap` in each. Below zero is better.

    `high` is below zero exactly when the evidence for a promotion has reached 1 / alpha. Each end is ever
    wrong with a probability of at most alpha, however often it is read.
    """

    estimate: float
    low: float
    high: float
    cap: int


def effect(plan: Plan, tally: Tally) -> Effect | None:
    """None until both arms have a message."""
    if not (tally.treated.messages and tally.control.messages):
        return None
    rose, fell, cap = tally.targeted_rose, tally.targeted_fell, plan.scale.targeted
    low, high = rose.lower_bound(plan.alpha), -fell.lower_bound(plan.alpha)
    # The two ends weigh an uneven opening differently, so an effect that changes sharply can cross them.
    low = min(low, high)
    estimate = min(max((rose.estimate - fell.estimate) / 2, low), high)
    return Effect(estimate=cap * estimate, low=cap * low, high=cap * high, cap=cap)


def messages_to_verdict(plan: Plan, tally: Tally) -> int:
    """A forecast of the messages still needed: 0 only with a verdict, and never past the horizon.

    Each stake stands for an effect, under which log evidence climbs by stake^2 * variance / 8 a message,
    or at the pace seen if that is faster. With no effect it sinks towards futility. The forecast is the
    geometric mean of the times that these take, each weighted by how well it explains the messages.
    """
    if verdict(plan, tally):
        return 0
    left = plan.horizon - tally.messages
    if plan.purpose is Purpose.MONITOR:
        return left
    if plan.no_harm:  # with no effect, the margin alone earns evidence
        missing = max(-log(plan.alpha * tally.mistakes_fell.evidence(-HARM_MARGIN)), NEAREST)
        variance = plan.usual.mistakes * (1 - plan.usual.mistakes)
        pace = max(stake * HARM_MARGIN / 4 - stake**2 * variance / 8 for stake in STAKES)
        return min(ceil(missing / pace), left)
    bet, usual, proven = tally.targeted_fell, plan.usual.targeted, plan.purpose in MONITORS
    prior = PRIOR_MESSAGES / 4
    variance = max((prior * usual * (1 - usual) + bet.squares) / (prior + bet.exposure), LEAST_VARIANCE)
    up = max(-log(plan.alpha * bet.evidence()), NEAREST)
    down = max(log(bet.evidence() / (PROVEN if proven else UNPROVEN).futility), NEAREST)
    filling = 0 if proven else 2 * (plan.min_per_arm - min(tally.treated.messages, tally.control.messages))

    def time(distance: float, stake: float, won: float = 0.0) -> float:
        return distance / max(stake**2 * variance / 8, won / (PRIOR_MESSAGES + tally.messages))

    futures = [(1.0, time(down, MEDIUM))] + [
        (weight * exp(min(wealth, LOG_CEILING)), max(time(up, stake, wealth), filling))
        for stake, weight, wealth in zip(STAKES, WEIGHTS, (bet.small, bet.medium, bet.large), strict=True)
    ]
    forecast = exp(sum(odds * log(needed) for odds, needed in futures) / sum(odds for odds, _ in futures))
    return min(ceil(forecast) + (0 if proven else max(OPENING - tally.messages, 0)), left)
