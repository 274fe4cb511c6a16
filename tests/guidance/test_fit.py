import re

import pytest

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Blame, Kind
from usr.plugins.dspy_rlm.helpers.guidance.catalogue import RULES, SHOWN_TOOLS
from usr.plugins.dspy_rlm.helpers.guidance.fit import fits
from usr.plugins.dspy_rlm.helpers.guidance.profile import Choice, compose, options, variants

TEXTS = [compose([choice]).guidance for rule in RULES.values() for choice in variants(rule)]


def text(*rules, wording=0):
    return compose(Choice(rule=rule, wording=wording) for rule in rules).guidance


def test_every_wording_fits_version_2_with_all_its_tools():
    assert all(fits(each, "", SHOWN_TOOLS, True) for each in TEXTS)


@pytest.mark.parametrize("tool", sorted(SHOWN_TOOLS))
def test_no_wording_that_fits_shows_a_tool_that_is_off(tool):
    left = [each for each in TEXTS if fits(each, "", SHOWN_TOOLS - {tool}, True)]
    mention = tool if "_" in tool else f'"{tool}"|the {tool} tool'
    assert left == [each for each in TEXTS if not re.search(mention, each)] != TEXTS


def test_version_1_is_shown_no_call_with_an_action_and_still_has_a_rule_for_every_mistake():
    left = [each for each in TEXTS if fits(each, "", SHOWN_TOOLS, False)]
    assert not any(re.search('"tool_name": "(text_editor|scheduler|skills_tool)"', each) for each in left)
    assert text("use_listed_tools") in left
    assert text("patch_by_exact_text") not in left
    assert text("actions_are_arguments", wording=1) not in left
    for kind in (kind for kind in Kind if kind.blame is Blame.MISTAKE):
        assert any(compose([choice]).guidance in left for choice in options(kind)), kind


def test_a_rule_in_force_does_not_bar_another():
    both, tools = text("read_before_patch", "limit_output"), SHOWN_TOOLS - {"text_editor"}
    assert fits(both, text("read_before_patch"), tools, True)
    assert not fits(both, text("limit_output"), tools, True)
