import pytest
from hypothesis import given
from hypothesis import strategies as st

from usr.plugins.dspy_rlm.helpers.trials.budget import BUDGET, WINDOW_SECONDS, PastTrial, trial_alpha


@given(st.lists(st.integers(0, 20 * 86_400), max_size=60))
def test_failed_trials_never_spend_more_than_the_budget_in_a_window(gaps):
    past, now = [], 0
    for gap in gaps:
        now += gap
        if alpha := trial_alpha(0.05, past, now):
            assert alpha <= 0.05
            past.append(PastTrial(now, alpha, promoted=False))
        assert sum(t.alpha for t in past if now - t.started_at < WINDOW_SECONDS) <= BUDGET * 0.05 + 1e-12


def test_the_budget_runs_out_and_comes_back():
    past = []
    while alpha := trial_alpha(0.05, past, 0):
        past.append(PastTrial(0, alpha, promoted=False))
    assert [t.alpha for t in past[:3]] == pytest.approx([0.05, 0.05 / 2, 0.05 / 3])
    assert trial_alpha(0.05, past, WINDOW_SECONDS) == 0.05


def test_a_promotion_costs_nothing():
    assert trial_alpha(0.05, [PastTrial(0, 0.05, promoted=True)], 1) == 0.05
