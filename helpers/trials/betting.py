"""An anytime-valid comparison of one score between two arms, by betting on the arm."""

from math import exp, log, log1p
from typing import NamedTuple

STAKES = (0.45, 1.0, 1.9)
WEIGHTS = (0.1, 0.7, 0.2)
MOST_LOST = 0.9


class Side(NamedTuple):
    log_wealth: tuple[float, ...] = (0.0,) * len(STAKES)
    exposure: tuple[float, ...] = (0.0,) * len(STAKES)

    def evidence(self, margin: float = 0.0) -> float:
        bets = zip(WEIGHTS, self.log_wealth, self.exposure, strict=True)
        return sum([weight * exp(min(wealth - margin * exposure, 50.0)) for weight, wealth, exposure in bets])

    def bound(self, alpha: float) -> float:
        low, high = -1.0, 1.0
        for _ in range(40):
            middle = (low + high) / 2
            low, high = (middle, high) if log(alpha * self.evidence(middle) + 1e-300) >= 0 else (low, middle)
        return low

    def after(self, payoff: float, worst: float, weight: float) -> "Side":
        stakes = [min(stake, MOST_LOST / worst) for stake in STAKES]
        return Side(
            tuple([w + log1p(s * payoff) for w, s in zip(self.log_wealth, stakes, strict=True)]),
            tuple([e + s * weight for e, s in zip(self.exposure, stakes, strict=True)]),
        )


class Comparison(NamedTuple):
    messages: int = 0
    total: float = 0.0
    treated_total: float = 0.0
    fell: Side = Side()
    rose: Side = Side()

    def after(self, usual: float, treated: bool, p: float, score: float) -> "Comparison":
        centre = (10 * usual + self.total) / (10 + self.messages)
        payoff, q = (treated - p) * (centre - score), 1 - p
        return Comparison(
            self.messages + 1,
            self.total + score,
            self.treated_total + treated * score,
            self.fell.after(payoff, max(q * (1 - centre), p * centre), p * q),
            self.rose.after(-payoff, max(q * centre, p * (1 - centre)), p * q),
        )
