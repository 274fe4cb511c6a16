import json

import pytest

from usr.plugins.dspy_rlm.helpers.replay.model import Call, Misformatted


class Scripted:
    """A model whose reply is `reply(guidance, turns)`."""

    def __init__(
        self, reply, tools=("code_execution_tool", "text_editor", "search_engine", "input", "response")
    ):
        self.reply, self.tools, self.asked = reply, tools, []

    def ask(self, guidance, turns):
        self.asked.append((guidance, turns))
        return self.reply(guidance, turns)

    def parse(self, text):
        if text.startswith("```"):
            raise Misformatted
        try:
            call = json.loads(text)
            return Call(call["tool_name"], call["tool_args"])
        except (ValueError, TypeError):
            return None


@pytest.fixture
def scripted():
    return Scripted


@pytest.fixture
def replying():
    def model(*replies):
        remaining = iter(replies)
        return Scripted(lambda guidance, turns: next(remaining))

    return model
