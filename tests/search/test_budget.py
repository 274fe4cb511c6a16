from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from usr.plugins.dspy_rlm.helpers.search.budget import Budget, Cost, Price, Spent

CAP = Cost(calls=8, tokens=5000, dollars=20)
CALLS = st.tuples(st.integers(0, 2000), st.none() | st.integers(0, 500), st.sampled_from([0, 1 / 128]))


@given(st.lists(CALLS, max_size=20))
def test_no_cap_is_passed_and_an_unsettled_call_stays_spent(calls):
    budget, truly = Budget(CAP, Cost()), Cost()
    for prompt, output, rate in calls:
        with suppress(Spent):
            settle = budget.reserve(prompt, 500, Price(rate, rate))
            assert budget.spent.within(CAP)
            tokens = prompt + (500 if output is None else output)
            truly = truly.plus(Cost(1, tokens, tokens * rate))
            if output is not None:
                settle(output)
        assert budget.spent == truly


def test_the_calls_left_are_the_calls_that_will_be_made():
    budget = Budget(CAP, Cost())
    budget.reserve(400, 100, Price())(100)
    with budget.keeping(calls=2):
        for _ in range(budget.calls_left()):
            budget.reserve(400, 100, Price())(100)
        with pytest.raises(Spent):
            budget.reserve(400, 100, Price())


def test_what_is_kept_back_is_there_afterwards():
    budget = Budget(CAP, Cost())
    with budget.keeping(calls=3), pytest.raises(Spent):
        while True:
            budget.reserve(900, 100, Price())(100)
    assert budget.spent.calls == 2
    for _ in range(3):
        budget.reserve(900, 100, Price())
