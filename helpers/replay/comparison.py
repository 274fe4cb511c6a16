"""Plays the same held-out cases with the candidate and with the incumbent, to stop harmful guidance.

A few cases cannot prove a gain. That is left to the live trial, which only harm seen here can bar.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from itertools import zip_longest
from typing import Literal

from ..evidence.kinds import Kind
from ..reasons import Refusal
from ..values import Value, digest
from .case import Case, Partition
from .drills import bearing_on, drills
from .model import Model, Outage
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
    incumbent: Score | None  # None if the comparison ended before it played
    candidate: Score
    lost: bool = False  # only the incumbent passed, and the same happened again

    @property
    def won(self) -> bool:
        return self.candidate.passed and self.incumbent is not None and not self.incumbent.passed


class Comparison(Value):
    disposition: Disposition
    reason: Reason
    pairs: tuple[Pair, ...]

    @property
    def cases(self) -> tuple[str, ...]:
        return tuple(pair.case for pair in self.pairs)

    @property
    def cut_short(self) -> bool:
        """It saw no harm, but the incumbent did not play every case."""
        return self.disposition is not Disposition.REJECTED and any(not pair.incumbent for pair in self.pairs)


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
    The plays that can show harm come first. If they have shown none, the verdict outlasts an Outage, and it
    outlasts a refused call from half way through the holdout cases. Otherwise those pass through.
    """
    if cases is None:
        cases = drills(Partition.HOLDOUT) + drills(Partition.CONTROL)
    fit, seed = [case for case in cases if case.suits(model.tools)], digest(candidate, incumbent)
    controls = sample((c for c in fit if c.partition is Partition.CONTROL), -(-sample_size // 2), seed)
    bearing = (case for case in bearing_on(fit, targets) if case.partition is Partition.HOLDOUT)
    held_out = sample(bearing, sample_size, seed)
    pairs: dict[str, Pair] = {}

    def look_for_losses(group: Sequence[Case]) -> None:
        for case in group:
            after = _score(case, candidate, model)
            control = case.partition is Partition.CONTROL
            # A failure counts as a loss until it is cleared, in case the plays for that are never made.
            pair = Pair(case=case.id, control=control, incumbent=None, candidate=after, lost=not after.passed)
            pairs[case.id] = pair
            if pair.lost:
                before = _score(case, incumbent, model)
                second = next((c for c in fit if c.family == case.family and c.id != case.id), case)
                lost = before.passed and _loses_again((second, case), candidate, incumbent, model)
                pairs[case.id] = pair.model_copy(update={"incumbent": before, "lost": lost})

    try:
        look_for_losses(controls)
        if (so_far := _verdict(pairs.values(), tolerance)).disposition is Disposition.REJECTED:
            return so_far
        look_for_losses(held_out)
        for case in (*held_out, *controls):
            if pairs[case.id].incumbent is None:
                before = _score(case, incumbent, model)
                pairs[case.id] = pairs[case.id].model_copy(update={"incumbent": before})
    except (Refusal, Outage) as stop:
        so_far = _verdict(pairs.values(), tolerance)
        needed = len(controls) + len(held_out) / (2 if isinstance(stop, Refusal) else 1)
        if len(pairs) < needed or not so_far.cut_short:
            raise
    return _verdict(pairs.values(), tolerance)


def sample(cases: Iterable[Case], size: int, seed: str) -> list[Case]:
    """The same cases for the same seed, with one from every family before a second from any."""
    families = defaultdict(list)
    for case in sorted(cases, key=lambda case: digest(seed, case.id)):
        families[case.family].append(case)
    return [case for rank in zip_longest(*families.values()) for case in rank if case][:size]


def _score(case: Case, guidance: str, model: Model) -> Score:
    played = play(case, guidance, model)
    return Score(passed=played.passed, mistake=played.mistake)


def _loses_again(cases: Iterable[Case], candidate: str, incumbent: str, model: Model) -> bool:
    """By the first case that either passes.

    Any change to a prompt flips a few replies, and one flip must not reject a harmless rule. The same case
    again comes last, because it proves nothing where a model always gives the same reply.
    """
    for case in cases:
        if play(case, candidate, model).passed:
            return False
        if play(case, incumbent, model).passed:
            return True
    return False


def _verdict(pairs: Collection[Pair], tolerance: float) -> Comparison:
    controls = [pair for pair in pairs if pair.control]
    held_out = [pair for pair in pairs if not pair.control]
    gain = sum(pair.won - pair.lost for pair in held_out)
    reason: Reason
    if sum(pair.lost for pair in controls) > tolerance * len(controls):
        disposition, reason = Disposition.REJECTED, "control_regression"
    elif not held_out:
        disposition, reason = Disposition.REVIEW_ONLY, "missing_baseline"
    elif -gain > tolerance * len(held_out):
        disposition, reason = Disposition.REJECTED, "replay_regression"
    else:
        disposition, reason = Disposition.PROMOTION_READY, "replay_improved" if gain > 0 else "replay_no_harm"
    return Comparison(disposition=disposition, reason=reason, pairs=tuple(pairs))
