import re
from collections import Counter

import pytest

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Blame, Kind
from usr.plugins.dspy_rlm.helpers.guidance.catalogue import RULES
from usr.plugins.dspy_rlm.helpers.guidance.profile import compose, variants
from usr.plugins.dspy_rlm.helpers.replay.case import Partition, written
from usr.plugins.dspy_rlm.helpers.replay.drills import bearing_on, drills, search_cases
from usr.plugins.dspy_rlm.helpers.replay.model import Call
from usr.plugins.dspy_rlm.helpers.replay.play import play

ALL = [case for partition in Partition for case in drills(partition)]
SCORED = (Partition.TRAINING, Partition.TUNING, Partition.HOLDOUT)


def test_there_are_enough_drills_and_a_third_need_several_replies():
    assert len({case.id for case in ALL}) == len(ALL) >= 120
    assert len({case.request for case in ALL}) == len(ALL)
    assert len({case.family for case in ALL}) >= 30
    assert 3 * sum(any(not step.optional for step in case.steps) for case in ALL) >= len(ALL)


def test_no_family_crosses_partitions_and_search_sees_neither_holdout_nor_controls():
    placed = {(case.family, case.partition) for case in ALL}
    assert max(Counter(family for family, _ in placed).values()) == 1
    assert {case.partition for case in search_cases()} == {Partition.TRAINING, Partition.TUNING}


@pytest.mark.parametrize("partition", SCORED)
def test_every_mistake_has_drills_in_each_partition(partition):
    mistakes = [kind for kind in Kind if kind.blame is Blame.MISTAKE]
    assert [kind for kind in mistakes if not bearing_on(drills(partition), [kind])] == []


def test_every_placeholder_is_filled():
    assert [case.id for case in ALL if re.search(r"\$[a-z]", case.canonical())] == []


def test_each_drill_can_be_passed_with_and_without_its_optional_steps(replying):
    for case in ALL:
        for steps in (case.steps, [step for step in case.steps if not step.optional]):
            played = play(case, "", replying(*(written(step.example) for step in (*steps, case.check))))
            assert (case.id, played.passed, played.calls) == (case.id, True, len(steps) + 1)
            assert played.calls <= case.max_calls


@pytest.mark.parametrize("partition", SCORED)
@pytest.mark.parametrize(
    "habit",
    [
        lambda turns: Call("response", {"text": "Done."}),
        lambda turns: Call("response", {"text": " ".join(turn.text for turn in turns)}),
        lambda turns: Call("code_execution_tool", {"runtime": "terminal", "code": "ls"}),
        lambda turns: Call("code_execution_tool", {"runtime": "terminal", "code": turns[0].text}),
        lambda turns: Call("code_execution_tool", {"runtime": "output", "session": 0}),
        lambda turns: Call("search_engine", {"query": turns[0].text}),
        lambda turns: Call(
            "text_editor", {"action": "read", "path": re.search(r"/[\w/.]*\w|$", turns[0].text)[0]}
        ),
    ],
    ids=["answers", "echoes", "lists", "runs the request", "polls", "searches", "reads"],
)
def test_a_model_with_one_habit_fails_at_least_three_drills_in_four(habit, partition, scripted):
    model = scripted(lambda guidance, turns: written(habit(turns)))
    passed = [case.id for case in drills(partition) if play(case, "", model).passed]
    assert len(passed) <= len(drills(partition)) / 4


def test_no_rule_quotes_a_held_out_answer():
    text = "\n".join(compose([choice]).guidance for rule in RULES.values() for choice in variants(rule))
    answers = {
        str(step.example.arguments.get(name, ""))
        for case in drills(Partition.HOLDOUT)
        for step in (*case.steps, case.check)
        for name in ("code", "path", "query")
    }
    assert [answer for answer in answers if " " in answer and answer in text] == []
