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
    incumbent: Score | None  # None if the candidate passed, and no budget was left to see if that is a win
    candidate: Score
    lost: bool = False  # only the incumbent passed, and the same happened on a second case of its family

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
        return any(pair.incumbent is None for pair in self.pairs)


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
    The plays that can show harm come first. If a call is refused once the controls and half of the holdout
    cases have shown none, the verdict stands on those. Any other refusal or an Outage passes through.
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
            second = next((each for each in fit if each.family == case.family and each.id != case.id), case)
            pairs[case.id] = _pair(case, second, candidate, incumbent, model)

    try:
        look_for_losses(controls)
        if _verdict(pairs.values(), tolerance).reason != "control_regression":
            look_for_losses(held_out)
        for case in (*held_out, *controls):
            if case.id in pairs and pairs[case.id].incumbent is None:
                before = _score(case, incumbent, model)
                pairs[case.id] = pairs[case.id].model_copy(update={"incumbent": before})
    except Refusal:
        so_far = _verdict(pairs.values(), tolerance)
        enough = len(pairs) >= len(controls) + len(held_out) / 2 and so_far.cut_short
        if not enough or so_far.reason == "replay_regression":  # wins not yet seen might make up for it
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


def _pair(case: Case, second: Case, candidate: str, incumbent: str, model: Model) -> Pair:
    """A case that the candidate passes cannot be lost, so the incumbent does not play it yet."""
    after = _score(case, candidate, model)
    before = None if after.passed else _score(case, incumbent, model)
    # Any change to a prompt flips a few replies, and one flip must not reject a harmless rule. Playing the
    # same case again would prove nothing, where a model always gives the same reply.
    lost = bool(before and before.passed) and (
        not play(second, candidate, model).passed and play(second, incumbent, model).passed
    )
    control = case.partition is Partition.CONTROL
    return Pair(case=case.id, control=control, incumbent=before, candidate=after, lost=lost)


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
