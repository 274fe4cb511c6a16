import json

import pytest

from usr.plugins.dspy_rlm.helpers.replay.case import written
from usr.plugins.dspy_rlm.helpers.replay.drills import search_cases
from usr.plugins.dspy_rlm.helpers.replay.model import Call
from usr.plugins.dspy_rlm.helpers.replay.play import play


class Replies:
    tools = ("code_execution_tool", "text_editor", "search_engine", "response")

    def __init__(self, replies):
        self.replies = iter(replies)

    def ask(self, guidance, turns):
        return next(self.replies)

    def parse(self, text):
        call = json.loads(text)
        return Call(call["tool_name"], call["tool_args"])


@pytest.mark.parametrize("case", search_cases(), ids=lambda case: case.id)
def test_each_drill_can_be_passed(case):
    assert play(case, "", Replies(written(step.example) for step in (*case.steps, case.check))).passed
