"""Plays the same held-out cases with the candidate and with the incumbent, to stop harmful guidance.

A few cases cannot prove a gain. That is left to the live trial, which only harm seen here can bar.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from itertools import zip_longest
from typing import Literal

from ..evidence.kinds import Kind
from ..values import Value, digest
from .case import Case, Partition
from .drills import bearing_on, drills
from .model import Model
from .play import play


class Disposition(StrEnum):
    PROMOTION_READY = "promotion_ready"
    REVIEW_ONLY = "review_only"
    REJECTED = "rejected"


Reason = Literal[
    "replay_improved", "replay_no_harm", "missing_baseline", "replay_regression", "control_regression"
]


class Score(Value):
    passed: bool
    mistake: Kind | None = None


class Pair(Value):
    case: str
    control: bool
    incumbent: Score
    candidate: Score
    lost: bool = False  # only the incumbent passed, and the same happened when both played again

    @property
    def won(self) -> bool:
        return self.candidate.passed and not self.incumbent.passed


class Comparison(Value):
    disposition: Disposition
    reason: Reason
    pairs: tuple[Pair, ...]

    @property
    def cases(self) -> tuple[str, ...]:
        return tuple(pair.case for pair in self.pairs)


def compare(
    candidate: str,
    incumbent: str,
    targets: Collection[Kind],
    model: Model,
    *,
    sample_size: int,
    tolerance: float,
    cases: Sequence[Case] | None = None,
) -> Comparison:
    """Compares two guidance texts on `sample_size` holdout cases and half as many controls.

    `tolerance` is the share of either group that the candidate may lose. `cases` defaults to the drills.
    An Outage or a refused call passes through, so an unfinished comparison yields no report.
    """
    if cases is None:
        cases = drills(Partition.HOLDOUT) + drills(Partition.CONTROL)

    def paired(partition: Partition, pool: Iterable[Case], size: int) -> tuple[Pair, ...]:
        fit = (case for case in pool if case.partition is partition and case.suits(model.tools))
        chosen = sample(fit, size, seed=digest(candidate, incumbent))
        return tuple(_pair(case, candidate, incumbent, model) for case in chosen)

    controls = paired(Partition.CONTROL, cases, -(-sample_size // 2))
    if sum(pair.lost for pair in controls) > tolerance * len(controls):
        return Comparison(disposition=Disposition.REJECTED, reason="control_regression", pairs=controls)
    held_out = paired(Partition.HOLDOUT, bearing_on(cases, targets), sample_size)
    pairs = controls + held_out
    if not held_out:
        return Comparison(disposition=Disposition.REVIEW_ONLY, reason="missing_baseline", pairs=pairs)
    gain = sum(pair.won - pair.lost for pair in held_out)
    if -gain > tolerance * len(held_out):
        return Comparison(disposition=Disposition.REJECTED, reason="replay_regression", pairs=pairs)
    reason: Reason = "replay_improved" if gain > 0 else "replay_no_harm"
    return Comparison(disposition=Disposition.PROMOTION_READY, reason=reason, pairs=pairs)


def sample(cases: Iterable[Case], size: int, seed: str) -> list[Case]:
    """The same cases for the same seed, with one from every family before a second from any."""
    families = defaultdict(list)
    for case in sorted(cases, key=lambda case: digest(seed, case.id)):
        families[case.family].append(case)
    return [case for rank in zip_longest(*families.values()) for case in rank if case][:size]


def _pair(case: Case, candidate: str, incumbent: str, model: Model) -> Pair:
    def score(guidance: str) -> Score:
        played = play(case, guidance, model)
        return Score(passed=played.passed, mistake=played.mistake)

    before, after = score(incumbent), score(candidate)
    # Models sample their replies, and in so few cases one stray failure would reject a harmless rule.
    lost = before.passed and not after.passed and not score(candidate).passed and score(incumbent).passed
    control = case.partition is Partition.CONTROL
    return Pair(case=case.id, control=control, incumbent=before, candidate=after, lost=lost)
