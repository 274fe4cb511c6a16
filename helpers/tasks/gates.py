"""What a trained patch must show before a person may approve it. Each gate comes with its figures."""

from collections.abc import Mapping
from math import ceil, comb, inf
from typing import NamedTuple

from ..values import Value
from .scoring import Attempt
from .task import Split

MIN_CASES = 10
LIFTS = {Split.VAL: 5, Split.TEST: 3}  # in points
LANES = {Split.VAL: "Validation", Split.TEST: "Test", Split.CONTROL: "Controls"}
MAX_COST = 1.5
ALPHA = 0.05
MOST_CASES = 2000  # as far as the forecast looks


def sign_test(won: int, lost: int) -> float:
    """How often a patch with no effect would win at least this many of the cases on which the two differ."""
    return float(sum(comb(won + lost, wins) for wins in range(won, won + lost + 1)) / 2 ** (won + lost))


class Lane(Value):
    """The incumbent and the patch on the same cases."""

    cases: int
    before: int = 0  # passes
    after: int = 0
    lost: tuple[str, ...] = ()  # the cases that only the incumbent passed
    tokens_before: int = 0
    tokens_after: int = 0
    played: bool = True

    @classmethod
    def of(cls, pairs: Mapping[str, tuple[Attempt, Attempt]]) -> "Lane":
        return cls(
            cases=len(pairs),
            before=sum(old.passed for old, _ in pairs.values()),
            after=sum(new.passed for _, new in pairs.values()),
            lost=tuple(case for case, (old, new) in pairs.items() if old.passed and not new.passed),
            tokens_before=sum(old.tokens for old, _ in pairs.values()),
            tokens_after=sum(new.tokens for _, new in pairs.values()),
        )

    @property
    def won(self) -> int:
        return self.after - self.before + len(self.lost)

    @property
    def lift(self) -> float:
        return 100 * (self.after - self.before) / self.cases if self.cases else 0.0

    @property
    def p(self) -> float:
        return sign_test(self.won, len(self.lost))

    def more_needed(self) -> int | None:
        """The further cases that would support this lift, if they went as these did. None: too many."""
        total = self.cases
        while self.lift > 0 and total <= MOST_CASES:
            if sign_test(self.won * total // self.cases, ceil(len(self.lost) * total / self.cases)) <= ALPHA:
                return total - self.cases
            total += 1 + total // 50
        return None

    def lifts_by(self, points: int) -> bool:
        return self.lift >= points and self.p <= ALPHA

    def __str__(self) -> str:
        changes = f"{self.lift:+.1f} points, {self.won} won, {len(self.lost)} lost"
        return f"{self.before} to {self.after} of {self.cases} ({changes})"


class Gate(NamedTuple):
    name: str
    passed: bool
    figures: str


def gates(lanes: Mapping[Split, Lane], changed: str = "") -> list[Gate]:
    """`changed` says what is no longer as it was when these lanes were scored."""
    sizes = ", ".join(f"{name} {lanes[split].cases}" for split, name in LANES.items())
    controls = lanes[Split.CONTROL]
    return [
        Gate(f"At least {MIN_CASES} cases a lane", all(x.cases >= MIN_CASES for x in lanes.values()), sizes),
        *(_lift(split, lanes[split]) for split in LIFTS),
        Gate("No loss on controls", controls.after >= controls.before, str(controls)),
        _cost(lanes),
        Gate("Unchanged evaluator", not changed, changed or "The same judges, tasks and active guidance."),
    ]


def _lift(split: Split, lane: Lane) -> Gate:
    name = f"{LANES[split]} +{LIFTS[split]} points"
    if not lane.played:
        return Gate(name, False, "Left untouched, because the patch did not pass on validation and controls.")
    figures = f"{lane}, sign test p = {lane.p:.2g}."
    if lane.lift >= LIFTS[split] and lane.p > ALPHA:
        more = lane.more_needed()
        needed = f"about {more} more cases are" if more else f"over {MOST_CASES:,} cases would be"
        figures += f" That could be chance: {needed} needed."
    return Gate(name, lane.lifts_by(LIFTS[split]), figures)


def _cost(lanes: Mapping[Split, Lane]) -> Gate:
    def per_success(tokens: int, passes: int) -> float:
        return tokens / passes if passes else inf

    scored = [lane for split, lane in lanes.items() if split in LIFTS]
    before = per_success(sum(x.tokens_before for x in scored), sum(x.before for x in scored))
    after = per_success(sum(x.tokens_after for x in scored), sum(x.after for x in scored))
    shown = " to ".join("no success" if cost == inf else f"{cost:,.0f} tokens" for cost in (before, after))
    return Gate(
        f"Cost per success at most {MAX_COST} times", after < inf and after <= MAX_COST * before, shown
    )
