import pytest
from hypothesis import given
from hypothesis import strategies as st

from usr.plugins.dspy_rlm.helpers.trials.betting import Bet

unit = st.floats(0, 1)
rounds = st.lists(st.tuples(st.booleans(), st.floats(0.01, 0.99), unit, unit), max_size=30)


def played(history):
    bet = Bet()
    for entry in history:
        bet = bet.after(*entry)
    return bet


def test_a_new_bet_has_a_wealth_of_one():
    assert Bet().evidence() == pytest.approx(1)


@given(rounds, unit, unit, unit)
def test_a_round_is_fair_when_the_arm_changes_nothing(history, p, score, centre):
    bet = played(history)
    treated, control = (bet.after(arm, p, score, centre).evidence() for arm in (True, False))
    assert p * treated + (1 - p) * control == pytest.approx(bet.evidence())


@given(rounds, unit, unit, unit, unit, st.floats(0, 0.5))
def test_no_gain_is_expected_against_a_true_margin(history, p, if_treated, if_not, centre, slack):
    bet, margin = played(history), if_treated - if_not + slack
    treated, control = bet.after(True, p, if_treated, centre), bet.after(False, p, if_not, centre)
    assert (
        p * treated.evidence(margin) + (1 - p) * control.evidence(margin) <= bet.evidence(margin) * 1.000001
    )


@given(rounds, unit, unit)
def test_a_message_that_could_not_be_held_out_is_no_evidence(history, score, centre):
    bet = played(history)
    assert bet.after(True, 1.0, score, centre) == bet


def test_the_estimate_is_unbiased_when_the_share_and_the_base_rate_change_together():
    early = [(n < 10, 0.1, 0.8 + 0.1 * (n < 10), 0.4) for n in range(100)]
    later = [(n < 50, 0.5, 0.1 + 0.1 * (n < 50), 0.4) for n in range(100)]
    assert played(early + later).estimate == pytest.approx(0.1)


def test_overwhelming_evidence_does_not_overflow():
    bet = played([(True, 0.5, 1.0, 0.0)] * 5000)
    assert 1e9 < bet.evidence() < float("inf")
    assert bet.lower_bound(0.05) > 0.9
