"""Reserves the most that a model call can cost before it is made, and gives back what it did not use."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..reasons import Reason, Refusal
from ..settings import Settings


class Spent(Refusal):
    """The call was not made, because it could have passed a cap."""


class Cost(NamedTuple):
    calls: int = 0
    tokens: int = 0
    dollars: float = 0  # of the calls whose price is known

    def plus(self, other: "Cost", times: int = 1) -> "Cost":
        return Cost(
            self.calls + times * other.calls,
            self.tokens + times * other.tokens,
            self.dollars + times * other.dollars,
        )

    def less(self, other: "Cost") -> "Cost":
        return Cost(
            max(self.calls - other.calls, 0),
            max(self.tokens - other.tokens, 0),
            max(self.dollars - other.dollars, 0),
        )

    def capped(self, cap: "Cost") -> "Cost":
        return Cost(min(self.calls, cap.calls), min(self.tokens, cap.tokens), min(self.dollars, cap.dollars))

    def within(self, cap: "Cost") -> bool:
        return all(mine <= limit for mine, limit in zip(self, cap, strict=True))


class Price(NamedTuple):
    """Dollars for each token. Zero where it is unknown."""

    input: float = 0
    output: float = 0

    def of(self, input_tokens: int, output_tokens: int) -> Cost:
        return Cost(1, input_tokens + output_tokens, self.input * input_tokens + self.output * output_tokens)


Settle = Callable[[Cost], None]


def job_cap(settings: Settings) -> Cost:
    caps = settings.optimization
    return Cost(caps.max_job_calls, caps.max_job_tokens, caps.max_cost_usd).capped(day_cap(settings))


def day_cap(settings: Settings) -> Cost:
    caps = settings.optimization
    return Cost(caps.max_daily_calls, caps.max_daily_tokens, caps.max_daily_cost_usd)


class Budget:
    def __init__(self, cap: Cost, spent: Cost, record: Callable[[Cost], Settle] | None = None) -> None:
        """`record` makes a reservation durable, or raises Spent, and returns the way to settle it."""
        self.spent = spent
        self._cap, self._record = cap, record
        self._kept_calls, self._largest = 0, Cost()

    def reserve(self, prompt_tokens: int, max_output: int, price: Price) -> Callable[[int], None]:
        """Returns a function that takes the output tokens used. Until then, all of them count as spent."""
        most = price.of(prompt_tokens, max_output)
        if not self.spent.plus(most).plus(self._largest, self._kept_calls).within(self._cap):
            raise Spent(Reason.JOB_BUDGET_SPENT)
        durably = self._record(most) if self._record else None
        self.spent = self.spent.plus(most)

        def settle(output_tokens: int) -> None:
            used = price.of(prompt_tokens, min(output_tokens, max_output))
            self.spent = self.spent.less(most).plus(used)
            self.expect(used)
            if durably:
                durably(used)

        return settle

    def expect(self, call: Cost) -> None:
        """The calls that `keeping` holds back for may be this large."""
        self._largest = Cost._make(map(max, self._largest, call))

    def calls_left(self) -> int:
        """About how many more calls as large as the largest so far would be made."""
        left = zip(self._cap.less(self.spent), self._largest._replace(calls=1), strict=True)
        return int(min(room / each for room, each in left if each)) - self._kept_calls

    @contextmanager
    def keeping(self, calls: int) -> Iterator[None]:
        """Inside, enough is held back for this many calls as large as the largest so far, or expected."""
        self._kept_calls = calls
        try:
            yield
        finally:
            self._kept_calls = 0
