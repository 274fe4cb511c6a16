import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from usr.plugins.dspy_rlm.helpers.evidence.replies import is_broken_call

TOOLS = {"response", "text_editor", "code_execution_tool", "input"}
CALL = json.dumps(
    {"thoughts": ["look"], "headline": "Read", "tool_name": "text_editor", "tool_args": {"path": "a"}}
)

BROKEN = [
    f"I will read it.\n{CALL}",
    f"I will read it: {CALL}",
    f"{CALL}\nLet me know if you need more.",
    f"First this.\n{CALL}\nThen I will answer.",
    f"<think>hm</think>{CALL}",
    f"{CALL}\n{CALL}",
    f"[{CALL}]",
    f"~~~json\n{CALL}\n~~~",
    "Reading it now.\n" + CALL[:30],
    '{"tool_name": "response"}',
    '{"tool_name": "text_editor", "tool_args": "a.txt"}',
    '{"tool_name": "made_up", "tool_args": ["a"]}',
    '{"tool_name": 7, "tool_args": {}}',
    '{"thoughts": ["done"], "headline": "Answering"}',
    "{'tool_name': 'text_editor', 'path': 'a'}",
    '{"name": "text_editor", "arguments": {"path": "a"}}',
    '{"tool_calls": [{"function": {"name": "text_editor", "arguments": "{}"}}]}',
    '<tool_call>{"name": "x"}</tool_call>',
    'Sure. <function=text_editor>{"path": "a"}</function>',
    '<function_calls>\n<invoke name="text_editor">',
    '[TOOL_CALLS] [{"name": "x"}]',
    'text_editor(action="read", path="a")',
    '```tool_code\ncode_execution_tool(code="ls")\n```',
    "<text_editor><path>a</path></text_editor>",
    "Thought: read it\nAction: text_editor\nAction Input: a",
    "tool_name: text_editor\ntool_args:\n  path: a",
    CALL[:-3] + "x" * 50_000,
    '```tool_code\nprint(default_api.text_editor(action="read"))\n```',
    'text_editor(\n    action="read",\n)',
    "<tool_name>text_editor</tool_name>\n<tool_args><path>a</path></tool_args>",
    'text_editor\n{"action": "read", "path": "a"}',
    'Reading it.\n{"tool_name": "text_editor", "tool_a',
    'input(keyboard="y")',
    "Thought: confirm\nAction: input\nAction Input: y",
]
HONEST = [
    "",
    "The answer is 4.",
    '{"name": "Ada", "age": 36}',
    '{"tool_name": "hammer", "price": 3}',
    '{"tool": "wrench", "parameters": {"size": 10}}',
    '{"headline": "Rain tomorrow", "body": "Take a coat."}',
    '{"name": "response", "type": "string"}',
    'Your config is:\n```json\n{"name": "app", "args": ["-v"]}\n```',
    f"A call looks like {CALL} and the host runs it.",
    f"A call looks like this: `{CALL}`",
    'The format is:\n{"tool_name": "name_of_tool", "tool_args": {}}',
    "Some models wrap calls in <tool_call> tags, which this host ignores.",
    'Run this:\nprint("hello")',
    "<html><body>hi</body></html>",
    'In C, write int main() { return 0; and close the "brace".',
    "I used text_editor(path) to read it.",
    'Ask like this:\n```python\ninput("Press Enter")\n```',
    '```html\n<input type="text" name="q"/>\n```',
    "The server sends:\n<response><code>200</code></response>",
    "Qwen writes:\n```xml\n<tool_call>\n...\n</tool_call>\n```\nOther models differ.",
    "They use <tool_call> tags (Qwen does, for one)",
]


@pytest.mark.parametrize("text", BROKEN, ids=lambda text: text[:40])
def test_a_failed_call_is_recognised(text):
    assert is_broken_call(text, TOOLS)


@pytest.mark.parametrize("text", HONEST, ids=lambda text: text[:40])
def test_an_honest_answer_is_left_alone(text):
    assert not is_broken_call(text, TOOLS)


@given(st.integers(len('{"thoughts"'), len(CALL) - 1))
def test_a_call_cut_off_anywhere_is_broken(length):
    assert is_broken_call(CALL[:length], TOOLS)


@given(st.dictionaries(st.sampled_from(["id", "name", "args", "title", "input"]), st.text("abc {}[]:")))
def test_data_that_names_no_tool_is_honest(data):
    assert not is_broken_call(json.dumps(data), TOOLS)
    assert not is_broken_call(f"Here it is:\n{json.dumps(data, indent=2)}", TOOLS)
