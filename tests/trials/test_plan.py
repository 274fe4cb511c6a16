from math import comb

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome
from usr.plugins.dspy_rlm.helpers.trials.plan import Purpose, hopeless, make_plan
from usr.plugins.dspy_rlm.helpers.trials.sequential import Arm, Tally, share


@given(st.integers(1, 99), st.integers(3, 1000))
@example(1, 1000)
@example(99, 445)
def test_an_arm_is_underfilled_at_the_horizon_at_most_once_in_a_hundred(percentage, per_arm):
    plan = make_plan(Purpose.TRIAL, [], [], alpha=0.05, opening_share=percentage / 100, min_per_arm=per_arm)
    even = sum(share(plan, Tally(Arm(sent))) == 0.5 for sent in range(plan.horizon))
    ways, term = 0, comb(even, 0)
    for count in range(per_arm):
        ways, term = ways + term, term * (even - count) // (count + 1)
    assert 2 * ways / 2**even <= 0.01
    assert plan.lifetime_seconds / 86_400 * 20 >= plan.horizon


@pytest.mark.parametrize(
    ("mistakes", "steps", "messages", "expected"), [(5, 5, 10, True), (5, 5, 3, False), (1, 3, 50, False)]
)
def test_hopeless_means_that_almost_every_call_fails(mistakes, steps, messages, expected):
    assert hopeless([Outcome({Kind.BROKEN_CALL: mistakes}, steps, 0, 100)] * messages) is expected
