import json

import pytest

from usr.plugins.dspy_rlm.helpers.replay import judges
from usr.plugins.dspy_rlm.helpers.replay.model import Call, Outage
from usr.plugins.dspy_rlm.helpers.replay.play import play
from usr.plugins.dspy_rlm.helpers.tasks.task import Task


class Replying:
    tools = ("response", "search_engine")

    def __init__(self, *replies):
        self.replies, self.seen = iter(replies), ""

    def ask(self, guidance, turns):
        self.seen += repr(turns)
        return next(self.replies)

    def parse(self, text):
        return Call("search_engine", {"query": "x"}) if text == "search" else None


def passes(model, judge, reference, grader=None, **fields):
    task = Task(id="a", instruction="Answer.", reference=reference, judge=judge, split="val", **fields)
    return play(task.case("a", "a"), "", model, grader).passed


@pytest.mark.parametrize(
    "judge, reference, right, wrong",
    [
        ("exact", "New York", [" New  York\n"], ["new york", "New York."]),
        ("contains", "4", ["It is 4.", "(4)", "4, I think", "3-4"], ["42", "4.5", "1,4", "B4", "-4"]),
        ("contains", "да", ["Да, конечно"], ["никогда"]),
        ("contains", "café", ["Un café."], ["cafés"]),
        ("exact", "Cafe\u0301", ["Café"], ["Cafe"]),
        ("contains", "Paris", ["PARIS!"], ["comparison"]),
        ("contains", "東京", ["首都は東京です"], ["京都"]),
        ("contains", "$5", ["US$5"], ["$50"]),
        ("regex", r"^ORD-\d+$", ["ORD-12\n"], ["ord-12"]),
        ("tool_called", "search_engine", ["search"], ["search_engine"]),
    ],
)
def test_judges(judge, reference, right, wrong):
    assert [answer for answer in right + wrong if passes(Replying(answer), judge, reference)] == right


def test_a_pattern_that_runs_away_fails_at_its_time_limit(monkeypatch):
    monkeypatch.setattr(judges, "REGEX_SECONDS", 0.2)
    assert not passes(Replying("a" * 60 + "!"), "regex", "^(a+)+$")


def test_only_the_grader_sees_a_rubric():
    model = Replying("search", "Hello", "Hi", "Hey")

    def grader(turns):
        shown = json.loads(turns[-1][1])
        return "PASS" if (shown["rubric"], shown["answer"]) == ("is polite", "Hello") else "**Fail**"

    assert passes(model, "llm_rubric", "is polite", grader, tool_results={"search_engine": "sunny"})
    assert not passes(model, "llm_rubric", "is polite", grader)
    assert "sunny" in model.seen and "polite" not in model.seen
    with pytest.raises(Outage):
        passes(model, "llm_rubric", "is polite", lambda turns: "It does not pass.")


@pytest.mark.parametrize(
    "grade, passed",
    [
        ("FAIL. It does not pass.", False),
        ("**Fail**\nTo PASS it needs a greeting.", False),
        ("Pass: it does not fail to greet.", True),
        ("<think>PASS? No.</think>\nfail", False),
        ("It might fail elsewhere. Verdict: **Pass**", True),
        ("PASS or FAIL? It is rude, so FAIL and no pass.", False),
    ],
)
def test_a_graders_reasons_are_not_taken_for_its_verdict(grade, passed):
    assert passes(Replying("Hi"), "llm_rubric", "is polite", lambda turns: grade) is passed
