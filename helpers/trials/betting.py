"""An anytime-valid test that a score is higher in the treated arm, by betting on the arm.

A message is treated (T = 1) with a known probability p, and ends with a score between 0 and 1. For any
centre c chosen beforehand, the payoff (T - p) * (score - c) has the mean p * (1 - p) * d, where d is what
treatment adds to this very message's expected score, given all that came before. The only randomness
relied on is our own coin, so drift, bad chats and a poor centre cost power but never validity.

A gambler starts with 1 and multiplies it by 1 + stake * payoff. While d <= 0 that is a non-negative
supermartingale, and so is an average over stakes. By Ville's inequality it ever reaches 1 / alpha with a
probability of at most alpha, however often anyone looks.
"""

from math import exp, inf, log1p, sqrt
from typing import NamedTuple

# For a yes-or-no score the best stake is close to the log odds ratio, at any base rate.
STAKES = SMALL, MEDIUM, LARGE = 0.45, 1.0, 1.8
WEIGHTS = SMALL_WEIGHT, MEDIUM_WEIGHT, LARGE_WEIGHT = 0.1, 0.7, 0.2
WORST_PAYOFF = 0.5  # a payoff that could lose more is scaled down, so no stake below 2 loses everything
LOG_CEILING = 100.0  # far past any threshold, and far short of overflow


class Bet(NamedTuple):
    small: float = 0.0  # the logarithm of the wealth at each stake
    medium: float = 0.0
    large: float = 0.0
    exposure: float = 0.0  # the sum of the payoffs that d = 1 would give on average
    payoffs: float = 0.0
    squares: float = 0.0

    def after(self, treated: bool, p: float, score: float, centre: float) -> "Bet":
        """`p` and `centre` must not depend on this message's arm. A `p` of 0 or 1 changes nothing."""
        if_treated, if_not = (1 - p) * centre, p * (1 - centre)
        worst = if_treated if if_treated > if_not else if_not
        scale = WORST_PAYOFF / worst if worst > WORST_PAYOFF else 1.0
        payoff = scale * (treated - p) * (score - centre)
        small, medium, large, exposure, payoffs, squares = self
        return Bet(
            small + log1p(SMALL * payoff),
            medium + log1p(MEDIUM * payoff),
            large + log1p(LARGE * payoff),
            exposure + scale * p * (1 - p),
            payoffs + payoff,
            squares + payoff * payoff,
        )

    def evidence(self, margin: float = 0.0) -> float:
        """The wealth won against the claim that treatment adds at most `margin` to the score.

        Under that claim a round multiplies wealth by at most exp(stake * margin * its exposure) on
        average. Dividing that out leaves a supermartingale again.
        """
        small, medium, large, exposure, _, _ = self
        handicap = margin * exposure
        small, medium, large = small - SMALL * handicap, medium - MEDIUM * handicap, large - LARGE * handicap
        if small > LOG_CEILING or medium > LOG_CEILING or large > LOG_CEILING:
            return exp(LOG_CEILING)
        return SMALL_WEIGHT * exp(small) + MEDIUM_WEIGHT * exp(medium) + LARGE_WEIGHT * exp(large)

    def lower_bound(self, alpha: float) -> float:
        """The largest margin that the evidence rejects. It is ever too high with probability <= alpha."""
        low, high = -1.0, 1.0
        for _ in range(50):
            middle = (low + high) / 2
            low, high = (middle, high) if self.evidence(middle) >= 1 / alpha else (low, middle)
        return low

    @property
    def estimate(self) -> float:
        """What treatment adds to the score. Unlike a difference of means, a changing share cannot bias it."""
        return self.payoffs / self.exposure if self.exposure else 0.0

    @property
    def standard_error(self) -> float:
        return sqrt(self.squares) / self.exposure if self.exposure else inf
