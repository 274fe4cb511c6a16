from itertools import cycle
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome
from usr.plugins.dspy_rlm.helpers.trials.effect import effect, messages_to_verdict
from usr.plugins.dspy_rlm.helpers.trials.plan import Purpose, make_plan
from usr.plugins.dspy_rlm.helpers.trials.sequential import (
    Tally,
    Verdict,
    record,
    record_thumbs_down,
    share,
    verdict,
)
from usr.plugins.dspy_rlm.helpers.trials.watch import Watch, alarmed, due, observe, start_watch

CLEAN = Outcome({}, 3, 2, 30_000)
WRONG = Outcome({Kind.UNKNOWN_TOOL: 1}, 4, 2, 40_000)
OTHER = WRONG._replace(mistakes={Kind.BAD_ARGUMENTS: 1})
SOMETIMES = [WRONG, CLEAN, CLEAN]
TALLY, WATCH = TypeAdapter(Tally), TypeAdapter(Watch)

outcomes = st.builds(
    Outcome,
    st.dictionaries(st.sampled_from([Kind.UNKNOWN_TOOL, Kind.BAD_ARGUMENTS]), st.integers(0, 60)),
    *(st.integers(0, most) for most in (100, 100, 10**9)),
    st.booleans(),
    st.booleans(),
)


def plan_for(purpose=Purpose.TRIAL, history=SOMETIMES * 4, min_per_arm=10):
    return make_plan(
        purpose, [Kind.UNKNOWN_TOOL], history, alpha=0.05, opening_share=0.1, min_per_arm=min_per_arm
    )


def run(plan, control, treated, disliked=False, messages=10_000):
    """Each arm repeats its list of outcomes, until a verdict."""
    rng, arms, tally = Random(1), (cycle(control), cycle(treated)), Tally()
    while not verdict(plan, tally) and tally.messages < messages:
        p = share(plan, tally)
        arm = rng.random() < p
        tally = record(plan, tally, arm, p, next(arms[arm]))
        if disliked and arm:
            tally = record_thumbs_down(plan, tally, arm, p)
    return verdict(plan, tally), tally


@pytest.mark.parametrize(
    ("treated", "expected"),
    [
        ([CLEAN], Verdict.PASSED),
        (SOMETIMES, Verdict.NO_MEASURABLE_DIFFERENCE),
        ([OTHER, CLEAN, CLEAN], Verdict.NO_MEASURABLE_DIFFERENCE),
        ([WRONG], Verdict.HARMFUL),
        ([OTHER], Verdict.HARMFUL),
        ([CLEAN._replace(hard_failure=True), CLEAN], Verdict.MORE_HARD_FAILURES),
        ([CLEAN._replace(stopped=True), CLEAN], Verdict.MORE_STOPS),
        ([CLEAN._replace(tokens=60_000)], Verdict.TOO_MANY_TOKENS),
        ([CLEAN._replace(tokens=36_000)], Verdict.PASSED),
        ([Outcome({}, 1, 0, 10_000)], Verdict.DOES_LESS),
    ],
)
def test_trial_verdicts(treated, expected):
    assert run(plan_for(), SOMETIMES, treated)[0] is expected


def test_thumbs_down_stop_a_candidate_that_makes_no_mistakes():
    assert run(plan_for(), SOMETIMES, [CLEAN], disliked=True)[0] is Verdict.MORE_THUMBS_DOWN


@pytest.mark.parametrize(
    ("purpose", "control", "treated", "expected", "undoes"),
    [
        (Purpose.DIAGNOSTIC, SOMETIMES, [CLEAN], Verdict.WOULD_PASS, False),
        (Purpose.MONITOR, SOMETIMES, [CLEAN], Verdict.RETAINED, False),
        (Purpose.MONITOR, [CLEAN], [WRONG], Verdict.HARMFUL, True),
        (Purpose.ALARM, SOMETIMES, [CLEAN], Verdict.RETAINED, False),
        (Purpose.ALARM, SOMETIMES, [WRONG], Verdict.HARMFUL, True),
        (Purpose.ALARM, SOMETIMES, SOMETIMES, Verdict.NO_LONGER_HELPS, True),
        (Purpose.ALARM, [CLEAN], [CLEAN], Verdict.NO_LONGER_HELPS, True),
    ],
)
def test_other_purposes_never_promote(purpose, control, treated, expected, undoes):
    result = run(plan_for(purpose), control, treated)[0]
    assert (result, result.promotes, result.undoes) == (expected, False, undoes)


def test_a_quiet_spell_does_not_retire_a_rule():
    plan = plan_for(Purpose.ALARM)
    assert verdict(plan, run(plan, [CLEAN], [CLEAN], messages=30)[1], expired=True) is Verdict.RETAINED


def test_a_promotion_waits_for_both_arms_to_fill():
    result, tally = run(plan_for(min_per_arm=1000), [WRONG], [CLEAN])
    assert result is Verdict.PASSED
    assert min(tally.treated.messages, tally.control.messages) == 1000
    assert TALLY.validate_json(TALLY.dump_json(tally)) == tally


@settings(max_examples=60)
@given(
    st.sampled_from(Purpose),
    st.lists(outcomes, max_size=12),
    st.lists(st.tuples(st.booleans(), st.sampled_from([0.01, 0.5, 0.99, 1.0]), outcomes), max_size=30),
)
def test_any_traffic_leaves_a_state_that_can_be_stored_shown_and_ended(purpose, history, messages):
    plan, tally = plan_for(purpose, history), Tally()
    watch = start_watch(plan, tally)
    for treated, p, outcome in messages:
        tally, watch = record(plan, tally, treated or p == 1, p, outcome), observe(watch, outcome)
    assert TALLY.validate_json(TALLY.dump_json(tally)) == tally
    assert WATCH.validate_json(WATCH.dump_json(watch)) == watch
    assert verdict(plan, tally, expired=True)
    assert 0 <= messages_to_verdict(plan, tally) <= plan.horizon - tally.messages
    assert (messages_to_verdict(plan, tally) == 0) == bool(verdict(plan, tally))
    if shown := effect(plan, tally):
        assert -shown.cap <= shown.low <= shown.estimate <= shown.high <= shown.cap


def test_the_interval_leaves_zero_on_the_message_that_promotes():
    plan = plan_for()
    tally = run(plan, SOMETIMES, [CLEAN])[1]
    before, after = (
        effect(plan, run(plan, SOMETIMES, [CLEAN], messages=tally.messages - 1)[1]),
        effect(plan, tally),
    )
    assert after.low < -1 / 3 < after.high < 0 < before.high
    assert after.estimate == pytest.approx(-1 / 3, abs=0.08)


def test_the_watch_is_calm_until_due_and_quick_when_trouble_rises():
    plan = plan_for()
    watch = start_watch(plan, run(plan, SOMETIMES, [CLEAN])[1])
    for outcome in cycle([WRONG] + [CLEAN] * 19):
        watch = observe(watch, outcome)
        assert not alarmed(watch)
        if due(watch):
            break
    for trouble in (WRONG, CLEAN._replace(hard_failure=True), CLEAN._replace(stopped=True)):
        worse = watch
        for _ in range(6):
            worse = observe(worse, trouble)
        assert alarmed(worse)
