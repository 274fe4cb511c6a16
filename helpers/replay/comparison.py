"""Plays the same held-out cases with the candidate and with the incumbent, to stop harmful guidance.

A few cases cannot prove a gain. That is left to the live trial, which only harm seen here can bar.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import StrEnum
from functools import partial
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
    lost: bool = False  # only the incumbent passed, and no further play showed that to be a fluke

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
    duel = _Duel(candidate, incumbent, model, sample(fit, len(fit), seed), tolerance, -(-sample_size // 3))
    try:
        for case in controls:
            duel.add(case)
        if duel.verdict.disposition is not Disposition.REJECTED:
            for case in held_out:
                duel.add(case)
            for finish in duel.open_plays():
                finish()
    except (Refusal, Outage) as stop:
        cleared = sum(pair.candidate.passed or bool(pair.incumbent) for pair in duel.verdict.pairs)
        needed = len(controls) + len(held_out) / (2 if isinstance(stop, Refusal) else 1)
        if cleared < needed or not duel.verdict.cut_short:
            raise
    return duel.verdict


def sample(cases: Iterable[Case], size: int, seed: str) -> list[Case]:
    """The same cases for the same seed, with one from every family before a second from any."""
    families = defaultdict(list)
    for case in sorted(cases, key=lambda case: digest(seed, case.id)):
        families[case.family].append(case)
    return [case for rank in zip_longest(*families.values()) for case in rank if case][:size]


class _Duel:
    """Puts off each play that could only improve the verdict, so that a short budget still sees harm."""

    def __init__(
        self,
        candidate: str,
        incumbent: str,
        model: Model,
        cases: Sequence[Case],
        tolerance: float,
        flukes: int,
    ) -> None:
        """`flukes` is how many losses among the controls, and among the rest, a check may excuse."""
        self._candidate, self._incumbent, self._model = candidate, incumbent, model
        self._cases, self._tolerance = cases, tolerance
        self._flukes_left = dict.fromkeys(Partition, flukes)
        self._pairs: dict[str, Pair] = {}
        self._unpaired: list[Case] = []  # the candidate passed these, which may be wins
        self._unchecked: list[Case] = []  # these count as lost, but may be flukes
        self._first_loss: dict[str, Case] = {}  # by family

    def add(self, case: Case) -> None:
        after, control = self._score(case, self._candidate), case.partition is Partition.CONTROL
        self._pairs[case.id] = Pair(case=case.id, control=control, incumbent=None, candidate=after)
        self._unpaired.insert(0, case)
        if not after.passed:
            self._pair(case)
        for finish in self.open_plays(case.partition):
            if self.verdict.disposition is Disposition.REJECTED:
                finish()

    def open_plays(self, partition: Partition | None = None) -> list[Callable[[], None]]:
        """A win cannot make up for a lost control."""
        wins = [] if partition is Partition.CONTROL else self._unpaired
        return [
            partial(finish, case)
            for finish, cases in ((self._pair, wins), (self._check, self._unchecked))
            for case in cases
            if partition in (None, case.partition)
        ]

    def _pair(self, case: Case) -> None:
        before, pair = self._score(case, self._incumbent), self._pairs[case.id]
        lost = before.passed and not pair.candidate.passed
        self._pairs[case.id] = pair.model_copy(update={"incumbent": before, "lost": lost})
        self._unpaired.remove(case)
        if lost:
            self._note_loss(case)

    def _note_loss(self, case: Case) -> None:
        """Two losses in one family confirm each other, whatever a check of the first one said."""
        first = self._first_loss.setdefault(case.family, case)
        if first is case:
            self._unchecked.append(case)
        else:
            self._mark(first, lost=True)
            self._unchecked = [each for each in self._unchecked if each is not first]

    def _check(self, case: Case) -> None:
        if self._flukes_left[case.partition] and not self._loses_again(case):
            self._flukes_left[case.partition] -= 1
            self._mark(case, lost=False)
        self._unchecked.remove(case)

    def _mark(self, case: Case, lost: bool) -> None:
        self._pairs[case.id] = self._pairs[case.id].model_copy(update={"lost": lost})

    def _loses_again(self, case: Case) -> bool:
        """Any change to a prompt flips a few replies, and one flip must not reject a harmless rule.

        A second case of the family decides. Only if both fail that is the same case played again, which
        proves nothing where a model always gives the same reply.
        """
        second = next((each for each in self._cases if each.family == case.family and each != case), case)
        for each in (second, case):
            if self._score(each, self._candidate).passed:
                return False
            if self._score(each, self._incumbent).passed:
                return True
        return False

    def _score(self, case: Case, guidance: str) -> Score:
        played = play(case, guidance, self._model)
        return Score(passed=played.passed, mistake=played.mistake)

    @property
    def verdict(self) -> Comparison:
        pairs, tolerance = tuple(self._pairs.values()), self._tolerance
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
            disposition = Disposition.PROMOTION_READY
            reason = "replay_improved" if gain > 0 else "replay_no_harm"
        return Comparison(disposition=disposition, reason=reason, pairs=pairs)
