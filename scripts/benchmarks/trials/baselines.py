"""Three other ways to decide. They see mistakes only, and see each outcome at once."""

from functools import cache
from math import comb, log

from .experiment import DEFAULT_ALPHA, Run
from .traffic import Traffic

SHARE = 0.1
ORIGINAL_LOOK, FISHER_LOOK, WALD_CAP = 195, 610, 1000
WALD_BETA = 0.05


def original(traffic: Traffic) -> Run:
    """One look; promotes unless messages with a mistake are five points more frequent."""
    treated, bad, control, control_bad = _table(traffic, ORIGINAL_LOOK)
    return Run(treated > 0 and bad / treated - control_bad / control <= 0.05, ORIGINAL_LOOK, treated)


def fisher(traffic: Traffic) -> Run:
    """One look, with Fisher's exact test, one-sided, on messages with a mistake."""
    treated, bad, control, control_bad = _table(traffic, FISHER_LOOK)
    total = bad + control_bad
    tail = sum(_comb(total, k) * _comb(FISHER_LOOK - total, treated - k) for k in range(bad + 1))
    return Run(tail / _comb(treated + control, treated) <= DEFAULT_ALPHA, FISHER_LOOK, treated)


def wald(traffic: Traffic) -> Run:
    """Wald's test of the targeted mistake at a 50% share: the two true rates against their mean in both.

    Where the candidate is no better there is no such pair, so it looks for a halving.
    """
    scenario = traffic.scenario
    before, after = scenario.incumbent.target, scenario.candidate.target * (1 - scenario.candidate.idle)
    rates = (before, after if after < before else before / 2)
    mean = sum(rates) / 2
    steps = [(_log_ratio(rate, mean), _log_ratio(1 - rate, 1 - mean)) for rate in rates]
    evidence, messages, given = 0.0, 0, 0
    low, high = log(WALD_BETA), -log(DEFAULT_ALPHA)
    while low < evidence < high and messages < WALD_CAP:
        traffic.advance()
        treated = traffic.random() < 0.5
        mistakes = traffic.mistakes(treated)[0]
        evidence += mistakes * steps[treated][0] + (scenario.steps - mistakes) * steps[treated][1]
        messages, given = messages + 1, given + treated
    return Run(evidence >= high, messages, given)


def _table(traffic: Traffic, messages: int) -> tuple[int, int, int, int]:
    sent, bad = [0, 0], [0, 0]
    for _ in range(messages):
        traffic.advance()
        treated = traffic.random() < SHARE
        sent[treated] += 1
        bad[treated] += traffic.mistakes(treated) != (0, 0)
    return sent[1], bad[1], sent[0], bad[0]


def _log_ratio(a: float, b: float) -> float:
    return log(max(a, 1e-12) / max(b, 1e-12))


_comb = cache(comb)
