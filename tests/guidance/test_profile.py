import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Blame, Bucket, Kind
from usr.plugins.dspy_rlm.helpers.guidance.catalogue import RULES
from usr.plugins.dspy_rlm.helpers.guidance.profile import (
    NULL,
    Choice,
    InvalidProfile,
    Profile,
    compose,
    options,
    tokens,
    variants,
)

EVERY_CHOICE = [choice for rule in RULES.values() for choice in variants(rule)]
VERSION_2_RULES = [
    "verify_tool_contract",
    "check_tool_result",
    "retry_after_failure",
    "prefer_reversible_action",
    "bound_tool_scope",
]


def test_catalogue_covers_every_bucket_and_every_failure_but_outages():
    targets = {kind for rule in RULES.values() for kind in rule.targets}
    assert len(RULES) >= 30
    assert targets == {kind for kind in Kind if kind.blame is not Blame.OUTAGE}
    assert {kind.bucket for kind in targets} == set(Bucket)
    assert sum(len(rule.wordings) > 1 for rule in RULES.values()) > len(RULES) / 2


def test_version_2_rules_keep_their_names_order_and_parameter():
    assert [name for name in RULES if name in VERSION_2_RULES] == VERSION_2_RULES
    assert set(RULES["retry_after_failure"].parameters["max_retries"]) == {0, 1, 2}


def test_every_choice_has_its_own_text_and_fits_the_default_limit():
    profiles = [compose([choice]) for choice in EVERY_CHOICE]
    assert len({profile.guidance for profile in profiles}) == len(EVERY_CHOICE)
    assert all(0 < tokens(profile) <= len(profile.guidance) <= 1800 for profile in profiles)
    assert all(rule.tokens > 0 for rule in RULES.values())


@pytest.mark.parametrize("tool", RULES["show_tool_call"].parameters["tool"])
def test_literal_calls_are_json_for_the_tool_that_failed(tool):
    guidance = compose(options(Kind.BAD_ARGUMENTS, tool)[:1]).guidance
    assert {json.loads(call)["tool_name"] for call in re.findall(r"\{.*\}", guidance)} == {tool}


def test_first_rule_for_an_unknown_tool_points_to_the_tool_list():
    rule = RULES[options(Kind.UNKNOWN_TOOL, None)[0].rule]
    assert all("exact name from the tool list" in wording for wording in rule.wordings)


def test_the_name_of_a_tool_that_is_not_stock_never_reaches_the_prompt():
    choices = options(Kind.BAD_ARGUMENTS, "acme.lookup")
    assert choices
    assert all("acme" not in compose([choice]).guidance for choice in choices)


@given(st.lists(st.sampled_from(EVERY_CHOICE), max_size=4, unique_by=lambda choice: choice.rule))
def test_a_profile_does_not_depend_on_order_and_survives_saving(choices):
    profile = compose(choices)
    assert profile == compose(reversed(choices)) == compose(profile.rules)
    assert Profile.model_validate_json(profile.canonical()) == profile
    assert (profile == NULL) == (not choices)


def test_parameters_that_are_left_out_take_their_defaults():
    assert compose([Choice(rule="retry_after_failure")]).rules[0].parameters == (("max_retries", 1),)


def test_a_saved_profile_loads_after_its_rule_is_gone():
    saved = Profile(rules=(Choice(rule="retired"),), guidance="Old text.").canonical()
    assert Profile.model_validate_json(saved).guidance == "Old text."


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ([Choice(rule="made_up")], "no such rule"),
        ([Choice(rule="limit_output", wording=9)], "no such wording"),
        ([Choice(rule="limit_output", wording=-1)], "no such wording"),
        ([Choice(rule="limit_output", parameters=(("max_lines", 7),))], "parameter value"),
        ([Choice(rule="limit_output", parameters=(("calls", "free text"),))], "parameter value"),
        ([Choice(rule="show_tool_call", parameters=(("tool", "free text"),))], "parameter value"),
        ([Choice(rule="limit_output"), Choice(rule="limit_output", wording=1)], "only once"),
        ([Choice(rule=name) for name in VERSION_2_RULES], "at most 4"),
    ],
)
def test_choices_outside_the_catalogue_are_refused(choices, cause):
    with pytest.raises(InvalidProfile, match=cause):
        compose(choices)
