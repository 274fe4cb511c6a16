import random
from contextlib import suppress

import pytest

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.reasons import Reason, Refusal
from usr.plugins.dspy_rlm.helpers.replay.case import Partition, written
from usr.plugins.dspy_rlm.helpers.replay.comparison import Comparison, compare
from usr.plugins.dspy_rlm.helpers.replay.drills import drills
from usr.plugins.dspy_rlm.helpers.replay.model import Outage

BY_REQUEST = {case.request: case for partition in Partition for case in drills(partition)}
BY_ID = {case.id: case for case in BY_REQUEST.values()}


@pytest.fixture
def agent(scripted):
    """A model that solves a case wherever `able(guidance, case)` holds."""

    def model(able, **options):
        def reply(guidance, turns):
            case = BY_REQUEST[turns[0].text]
            step = len(turns) // 2 - len(case.history)
            if step == 0 and not able(guidance, case):
                return '{"tool_name": "zebra", "tool_args": {}}'
            return written((*case.steps, case.check)[step].example)

        return scripted(reply, **options)

    return model


def run(model, target=Kind.UNKNOWN_TOOL, candidate="new", tolerance=0.1):
    return compare(candidate, "", [target], model, sample_size=6, tolerance=tolerance)


@pytest.mark.parametrize(
    ("able", "disposition", "reason"),
    [
        (lambda guidance, case: guidance or not case.kinds, "promotion_ready", "replay_improved"),
        (lambda guidance, case: True, "promotion_ready", "replay_no_harm"),
        (lambda guidance, case: False, "promotion_ready", "replay_no_harm"),
        (lambda guidance, case: not guidance or not case.kinds, "rejected", "replay_regression"),
        (lambda guidance, case: bool(guidance) == bool(case.kinds), "rejected", "control_regression"),
    ],
)
def test_only_harm_bars_a_candidate(able, disposition, reason, agent):
    report = run(agent(able))
    assert (report.disposition, report.reason) == (disposition, reason)


def test_a_target_without_cases_has_no_baseline_but_still_faces_the_controls(agent):
    report = run(agent(lambda guidance, case: True), Kind.MCP_ERROR)
    assert (report.disposition, report.reason) == ("review_only", "missing_baseline")
    assert run(agent(lambda guidance, case: not guidance), Kind.MCP_ERROR).reason == "control_regression"


def test_the_tolerance_decides_on_a_single_loss(agent):
    model = agent(lambda guidance, case: not guidance or case.family != "command_as_tool")
    assert run(model, tolerance=0.1).disposition == "rejected"
    assert run(model, tolerance=0.2).disposition == "promotion_ready"


def test_the_report_names_its_cases_and_holds_no_content(agent):
    model = agent(lambda guidance, case: guidance)
    report = run(model)
    cases = [BY_ID[name] for name in report.cases]
    assert [case.partition for case in cases] == [Partition.CONTROL] * 3 + [Partition.HOLDOUT] * 6
    assert len({case.family for case in cases}) == 9
    assert all(Kind.UNKNOWN_TOOL in case.kinds for case in cases[3:])
    assert {turns[0].text for _, turns in model.asked} == {case.request for case in cases}
    assert "zebra" not in report.canonical()
    assert Comparison.model_validate_json(report.canonical()) == report == run(model)


def test_cases_that_need_a_missing_tool_are_left_out(agent):
    model = agent(lambda guidance, case: True, tools=("code_execution_tool", "response"))
    assert run(model, Kind.PATCH_WITHOUT_READ).reason == "missing_baseline"


@pytest.mark.parametrize("error", [Outage, KeyboardInterrupt])
def test_an_outage_or_a_refused_call_yields_no_report(error, agent):
    def able(guidance, case):
        if len(model.asked) > 10:
            raise error
        return True

    model = agent(able)
    with pytest.raises(error):
        run(model)


def test_one_flipped_reply_is_no_loss_even_if_the_model_always_gives_it(agent):
    flipped = run(agent(lambda guidance, case: True)).cases[0]
    report = run(agent(lambda guidance, case: not guidance or case.id != flipped))
    assert (report.pairs[0].candidate.passed, report.disposition) == (False, "promotion_ready")


def test_a_rule_that_fails_everything_is_rejected_however_little_the_incumbent_passes(agent):
    only = run(agent(lambda guidance, case: True)).cases[-1]
    assert run(agent(lambda guidance, case: not guidance and case.id == only)).disposition == "rejected"


@pytest.mark.parametrize("target", [Kind.UNKNOWN_TOOL, Kind.BROKEN_CALL, Kind.TERMINAL_HANG])
def test_one_drill_that_still_passes_does_not_excuse_the_rest_of_its_family(target, agent):
    model = agent(lambda guidance, case: not guidance or not case.kinds or case.id.endswith(".1"))
    admitted = [r for n in range(100) if (r := run(model, target, f"rule {n}")).disposition != "rejected"]
    assert len(admitted) <= 10
    for report in admitted:
        failed = [BY_ID[pair.case].family for pair in report.pairs if not pair.candidate.passed]
        assert len(failed) == len(set(failed)) <= 2


def limited(model, calls, error=None):
    def ask(guidance, turns, ask=model.ask):
        if len(model.asked) >= calls:
            raise error or Refusal(Reason.JOB_BUDGET_SPENT)
        return ask(guidance, turns)

    model.ask = ask
    return model


def test_the_plays_that_can_show_harm_come_first(agent):
    report = run(limited(agent(lambda guidance, case: guidance), 16))
    assert (report.reason, len(report.pairs), report.cut_short) == ("replay_improved", 9, True)
    assert run(limited(agent(lambda guidance, case: guidance), 16, Outage)) == report
    with pytest.raises(Refusal):
        run(limited(agent(lambda guidance, case: guidance), 5))


def test_a_win_makes_up_for_a_loss_before_calls_are_spent_on_checking_it(agent):
    lost = BY_ID[run(agent(lambda guidance, case: True)).cases[4]].family
    model = agent(lambda guidance, case: bool(guidance) != (case.family == lost))
    report = run(limited(model, 17))
    assert (report.disposition, len(report.pairs)) == ("promotion_ready", 9)
    assert [pair.lost for pair in report.pairs].count(True) == 1


@pytest.mark.parametrize("seed", range(15))
def test_a_verdict_on_a_short_budget_admits_only_what_showed_no_harm(seed, agent):
    draw = random.Random(seed)
    fails = {(guidance, case.family) for case in BY_ID.values() for guidance in ("", "new")}
    fails = {each for each in sorted(fails) if draw.random() < 0.15}
    whole = agent(lambda guidance, case: (guidance, case.family) not in fails)
    full = run(whole)
    assert not full.cut_short
    for calls in range(len(whole.asked)):
        model = limited(agent(lambda guidance, case: (guidance, case.family) not in fails), calls)
        with suppress(Refusal):
            short = run(model)
            assert short.cut_short
            assert len(short.pairs) >= 6
            judged = [pair for pair in short.pairs if pair.incumbent or pair.candidate.passed]
            assert all(now.lost >= at_last.lost for now, at_last in zip(judged, full.pairs, strict=False))
            if len(judged) == len(full.pairs):
                assert short.disposition == full.disposition


def test_a_noisy_model_seldom_loses_a_harmless_rule_and_seldom_keeps_a_harmful_one(agent):
    chance = random.Random(0)

    def rejected(with_rule):
        model = agent(lambda guidance, case: chance.random() < (with_rule if guidance else 0.9))
        return sum(run(model, candidate=f"rule {n}").disposition == "rejected" for n in range(200))

    assert rejected(0.9) <= 20
    assert rejected(0.3) >= 180
