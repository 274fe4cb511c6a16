import pytest

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Blame, Kind
from usr.plugins.dspy_rlm.helpers.evidence.summary import SafeView, StepView
from usr.plugins.dspy_rlm.helpers.guidance.profile import NULL, Choice, Profile, compose, options
from usr.plugins.dspy_rlm.helpers.search.candidate import Candidate, Engine
from usr.plugins.dspy_rlm.helpers.search.findings import Finding, confirmed, counted, refined
from usr.plugins.dspy_rlm.helpers.search.heuristic import propose

INVENTED = StepView(kind=Kind.UNKNOWN_TOOL)
BAD_EDIT = StepView(kind=Kind.BAD_ARGUMENTS, tool="text_editor")
FAILED = StepView(kind=Kind.COMMAND_FAILED, tool="code_execution_tool")


def anything(profile):
    return True


def test_the_mistake_in_most_messages_gets_the_best_rule_for_its_tool():
    view = SafeView(messages=[[INVENTED] * 9] * 3 + [[BAD_EDIT, FAILED]] * 4 + [[FAILED]] * 9)
    shown = Choice(rule="show_tool_call", parameters=(("tool", "text_editor"),))
    expected = Candidate(profile=compose([shown]), targets=(Kind.BAD_ARGUMENTS,), engine=Engine.HEURISTIC)
    assert propose(view, NULL, anything) == expected


@pytest.mark.parametrize("messages", [[], [[StepView()]] * 9, [[FAILED]] * 9, [[INVENTED] * 9] * 2])
def test_only_a_mistake_in_three_messages_gets_a_rule(messages):
    assert propose(SafeView(messages=messages), NULL, anything) is None


@pytest.mark.parametrize("kind", [kind for kind in Kind if kind.blame is Blame.MISTAKE])
def test_every_mistake_has_a_rule(kind):
    assert propose(SafeView(messages=[[StepView(kind=kind)]] * 3), NULL, anything).targets == (kind,)


def test_refusals_move_on_through_rules_wordings_and_mistakes_and_keep_the_incumbent():
    view = SafeView(messages=[[INVENTED]] * 4 + [[BAD_EDIT]] * 3)
    incumbent = compose(options(Kind.UNKNOWN_TOOL)[:1])
    refused, targets = [], []
    while candidate := propose(view, incumbent, lambda profile: profile not in refused):
        refused.append(candidate.profile)
        targets += candidate.targets
    assert incumbent not in refused
    assert refused[0] == compose(options(Kind.UNKNOWN_TOOL)[:2])
    assert all("use_listed_tools" in {choice.rule for choice in each.rules} for each in refused)
    assert targets.index(Kind.BAD_ARGUMENTS) == len(options(Kind.UNKNOWN_TOOL)) - 1


def test_a_rule_that_left_the_catalogue_does_not_block_the_next_one():
    old = Profile(rules=(Choice(rule="gone"),), guidance="- Gone.")
    candidate = propose(SafeView(messages=[[INVENTED]] * 3), old, anything)
    assert candidate.profile == compose(options(Kind.UNKNOWN_TOOL)[:1])


def test_a_suggested_pattern_counts_only_if_the_view_bears_it_out():
    view = SafeView(messages=[[FAILED, StepView(), INVENTED]] * 4 + [[BAD_EDIT, INVENTED]] * 3)
    true = Finding(kind=Kind.UNKNOWN_TOOL, after=Kind.COMMAND_FAILED)
    false = [
        Finding(kind=Kind.UNKNOWN_TOOL, after=Kind.BAD_ARGUMENTS),
        Finding(kind=Kind.UNKNOWN_TOOL, subordinate=True),
        Finding(kind=Kind.BAD_ARGUMENTS, tool="invented_by_the_model"),
        Finding(kind=Kind.COMMAND_FAILED),
    ]
    assert confirmed([*false, true, true], view) == [true]


def test_an_analysis_that_finds_nothing_leaves_the_counts_as_they_are():
    bad_command = StepView(kind=Kind.BAD_ARGUMENTS, tool="code_execution_tool")
    view = SafeView(messages=[[BAD_EDIT]] * 4 + [[bad_command]] * 4 + [[INVENTED]] * 6)
    assert refined([Finding(kind=Kind.TERMINAL_HANG)], view) == counted(view)
