"""What the dashboard says about an experiment."""

from ..values import Value
from .plan import Plan
from .sequential import Tally


class Effect(Value):
    """The change in targeted mistakes a message, counting at most `cap` in each. Below zero is better."""

    estimate: float
    low: float
    high: float
    cap: int


def effect(plan: Plan, tally: Tally) -> Effect | None:
    """None until both arms have a message."""
    if not (tally.treated.messages and tally.control.messages):
        return None
    targeted, cap = tally.scores[0], plan.scale.targeted
    control = (targeted.total - targeted.treated_total) / tally.control.messages
    return Effect(
        estimate=cap * (targeted.treated_total / tally.treated.messages - control),
        low=cap * targeted.rose.bound(plan.alpha),
        high=-cap * targeted.fell.bound(plan.alpha),
        cap=cap,
    )


def messages_to_verdict(plan: Plan, tally: Tally) -> int:
    return max(plan.horizon - tally.messages, 0)
