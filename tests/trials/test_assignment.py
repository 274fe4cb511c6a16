import pytest

from usr.plugins.dspy_rlm.helpers.trials.assignment import commitment, is_treated

KEY, OTHER_KEY = b"k" * 32, b"o" * 32


def arms(key=KEY, trial="trial", probability=0.5):
    return [is_treated(key, trial, str(message), probability) for message in range(2000)]


@pytest.mark.parametrize(("probability", "slack"), [(0, 0), (0.1, 0.03), (0.5, 0.04), (1, 0)])
def test_the_treated_share_is_the_probability(probability, slack):
    assert sum(arms(probability=probability)) / 2000 == pytest.approx(probability, abs=slack)


@pytest.mark.parametrize(
    ("change", "agreeing"), [({}, 1), ({"key": OTHER_KEY}, 0.5), ({"trial": "next"}, 0.5)]
)
def test_arms_repeat_only_under_the_same_key_and_trial(change, agreeing):
    same = sum(a == b for a, b in zip(arms(), arms(**change), strict=True))
    assert same / 2000 == pytest.approx(agreeing, rel=0.08)


def test_a_commitment_tells_keys_apart():
    assert commitment(KEY) == commitment(KEY) != commitment(OTHER_KEY)
