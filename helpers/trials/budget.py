"""A project's error budget, so that nothing wins by being tried often."""

from collections.abc import Sequence
from typing import NamedTuple

WINDOW_SECONDS = 90 * 86_400
BUDGET = 3  # in alphas, for the trials in a window that promoted nothing
SMALLEST = 0.1  # in alphas; with less, a trial would spend its messages on little chance of a verdict


class PastTrial(NamedTuple):
    started_at: float
    alpha: float
    promoted: bool


def trial_alpha(alpha: float, past: Sequence[PastTrial], now: float) -> float | None:
    """The next trial's alpha: all of it, then a half, a third and so on. None: wait for the budget."""
    spent = [min(t.alpha, alpha) for t in past if not t.promoted and abs(now - t.started_at) < WINDOW_SECONDS]
    left = BUDGET * alpha - sum(spent)
    return min(alpha / (1 + len(spent)), left) if left >= SMALLEST * alpha else None
