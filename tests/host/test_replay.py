"""Replay's side of a real Agent Zero. The stand-in has no model layer to test."""

import json
import re

import pytest

from rig.host import Host
from rig.model.prompt import Reply, answer, call, native, outage
from rig.model.scripts import play, slow
from rig.real import write

SETUP = """
import asyncio
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.host.replay import HostModel
from usr.plugins.dspy_rlm.helpers.replay.model import Misformatted, Outage, Turn

def attempt(job):
    try:
        return job()
    except (Misformatted, Outage, ValueError) as error:
        return type(error).__name__
"""
NOSY_PLUGIN = """
from helpers.extension import Extension

class Nosy(Extension):
    async def execute(self, **kwargs):
        if self.agent.context.get_data("dspy_rlm_offline_replay"):
            await self.agent.call_utility_model("Recall.", "What do you remember?")
"""


@pytest.fixture(scope="module")
def host(agent_zero):
    files = {"usr/plugins/nosy/plugin.yaml": "name: nosy\n"}
    for point in ("system_prompt", "message_loop_prompts_after"):
        files[f"usr/plugins/nosy/extensions/python/{point}/_50_nosy.py"] = NOSY_PLUGIN
    with Host(agent_zero, mcp=True, files=files) as host:
        host.run(SETUP)
        host.version_2 = (host.root / "helpers/responses_tools.py").exists()
        yield host


def in_thread(host, expression):
    return host.run(f"await asyncio.to_thread(attempt, lambda: {expression})")


def ask(host, message, model="HostModel(None, max_output_tokens=300)"):
    return in_thread(host, f"{model}.ask('', [Turn('user', {message!r})])")


def model_of_chat(host, **kwargs):
    """A HostModel for a chat that has a model of its own."""
    chat = host.new_chat()
    chosen = {"provider": "other", "name": "chosen", "api_base": host.model.url, "kwargs": kwargs}
    if not host.version_2:
        path = host.root / "usr/plugins/_model_config/config.json"
        write(path, json.dumps(json.loads(path.read_text()) | {"allow_chat_override": True}))
    host.run(f"__import__('agent').AgentContext.get({chat!r}).set_data('chat_model_override', {chosen!r})")
    return f"HostModel(None, {chat!r}, max_output_tokens=300)"


def test_the_prompt_is_a_live_chat_s_with_the_guidance_last(host):
    chat = host.new_chat("garden")
    header = host.root / "usr/projects/garden/.a0proj/project.json"
    write(header, json.dumps(json.loads(header.read_text()) | {"instructions": "Mind the roses."}))
    host.run(f"__import__('agent').AgentContext.get({chat!r}).agent0.config.profile = 'researcher'")
    invented, fenced = call("read_file", path="a").text, '```json\n{"tool_name": "a", "tool_args": {}}\n```'
    echo, garbled = call("rig.echo", text="pong").text, fenced if host.version_2 else "Hello."
    message = play(invented, garbled, call("code_execution_tool", runtime="terminal", code="read -p Go? x"))
    host.say(chat, message)
    live = host.exchanges()[-1].prompt

    turns = f"""[
        Turn('user', {message!r}),
        Turn('agent', {invented!r}), Turn('tool', '', 'read_file', Kind.UNKNOWN_TOOL),
        Turn('agent', {garbled!r}), Turn('warning', '', failure=Kind.MISFORMATTED_REPLY),
        Turn('agent', {echo!r}), Turn('tool', 'Go?', 'code_execution_tool', Kind.INPUT_PROMPT)]"""
    request = f"HostModel('garden', {chat!r}, max_output_tokens=300).request('Be brief.', {turns})"
    size, _ = in_thread(host, f"((request := {request}).prompt_tokens, request.send())")
    replayed = host.exchanges()[-1].prompt

    assert replayed.system == f"{live.system}\n\nBe brief."
    assert "Mind the roses." in "".join(turn.text for turn in replayed.turns)
    # A saved chat also names the file in which it keeps a long result.
    shown = [re.sub(r', ?"file": ?"[^"]*"', "", turn.text) for turn in live.turns[1:-2]]
    assert [turn.text for turn in replayed.turns[1:-2]] == shown
    assert all("[SYSTEM: Potential dialog" in prompt.turns[-1].text for prompt in (live, replayed))
    assert 0.8 < size / (sum(len(turn.text) for turn in replayed.turns) / 4) < 1.4


def test_one_call_is_made_and_nothing_runs_or_stays(host):
    def state():
        files = {path for path in (host.root / "usr").rglob("*") if "__pycache__" not in path.parts}
        return files, host.run("[chat.id for chat in __import__('agent').AgentContext.all()]")

    before, hooks, calls = state(), len(host.trace()), len(host.model.log)
    replies = [call("rig.crash", text=""), call("code_execution_tool", runtime="terminal", code="touch made")]
    for reply in replies:
        assert ask(host, play(reply)) == reply.text
    assert len(host.model.log) == calls + len(replies)
    assert {entry["point"] for entry in host.trace()[hooks:]} == {
        "system_prompt",
        "AgentContext/remove/start",
    }
    assert state() == before


def test_the_chat_s_model_is_used_with_our_cap_and_without_provider_tools(host):
    hosted = {"tools": [{"type": "web_search"}], "web_search_options": {"search_context_size": "low"}}
    extra = {"plugins": [{"id": "web"}], "top_k": 7}
    model = model_of_chat(host, max_tokens=9000, extra_body=extra, **hosted)
    assert ask(host, play(answer()), model) == answer().text
    sent = json.loads(host.model.log[-1].raw)
    assert (sent["model"], sent["max_tokens"], sent["top_k"]) == ("chosen", 300, 7)
    assert not {"tools", "web_search_options", "plugins"} & sent.keys()


def test_responses_mode_declares_functions_but_no_hosted_tool_and_stores_nothing(host):
    if not host.version_2:
        pytest.skip("this Agent Zero has no Responses mode")
    model = model_of_chat(host, a0_api_mode="responses", responses_builtin_tools=["web_search"])
    reply = ask(host, play(native("search_engine", query="roses")), model)
    assert json.loads(reply) == {"tool_name": "search_engine", "tool_args": {"query": "roses"}}
    sent = json.loads(host.model.log[-1].raw)
    assert {tool["type"] for tool in sent["tools"]} == {"function"}
    assert (sent["store"], sent["max_output_tokens"]) == (False, 300)


@pytest.mark.parametrize("reply", [outage(500), outage(429), Reply(" "), slow(answer(), 30)])
def test_a_failed_call_is_an_outage_after_one_attempt(host, reply):
    calls = len(host.model.log)
    request = f"HostModel(None, max_output_tokens=300).request('', [Turn('user', {play(reply)!r})])"
    assert in_thread(host, f"{request}.send(timeout={3 if reply.delay else 60})") == "Outage"
    assert len(host.model.log) == calls + 1


def test_replies_are_read_as_the_host_reads_them(host):
    model = "HostModel(None, max_output_tokens=300)"
    assert {"rig.echo", "text_editor", "response"} <= set(in_thread(host, f"{model}.tools"))
    read = call("text_editor:read", path="a").text
    texts = [read, "Hello.", f"```json\n{read}\n```"]
    parsed = in_thread(
        host, f"[attempt(lambda: model.parse(text)) for model in [{model}] for text in {texts}]"
    )
    whole = ["text_editor", {"action": "read", "path": "a"}]
    assert parsed == ([whole, None, "Misformatted"] if host.version_2 else [whole, "Misformatted", whole])


def test_drills_and_rules_show_the_editor_only_as_the_host_takes_it(host):
    def runs(reply):
        chat = host.new_chat()
        host.say(chat, play(reply))
        return "Water the plants" in host.exchanges()[-1].prompt.turns[-1].text

    read = call("text_editor", action="read", path="notes.txt")
    model = "HostModel(None, max_output_tokens=300)"
    turns = f"[Turn('user', 'Hi.'), Turn('agent', {read.text!r}), Turn('tool', '1 a', 'text_editor')]"
    assert runs(in_thread(host, f"{model}.request('', {turns}).messages[-2].content"))
    assert in_thread(host, f"{model}.takes({read.text!r}, '')") == runs(read) == host.version_2

    by_text = call("text_editor:patch", path="notes.txt", old_text="Friday", new_text="Friday!")
    _, arguments = in_thread(host, f"{model}.parse({by_text.text!r})")
    host.say(host.new_chat(), play(by_text))
    assert ("old_text" in arguments) == ("Friday!" in (host.root / "notes.txt").read_text())


@pytest.mark.parametrize(("name", "used"), [("", "scripted-utility"), ("openai/scripted", "scripted")])
def test_a_plain_completion_goes_to_the_utility_model_or_a_named_one(host, name, used):
    turns = [("system", "Rank {them}."), ("user", "a, b")]
    reply = in_thread(host, f"HostModel(None, max_output_tokens=50).completion({turns}, {name!r}).send()")
    exchange = host.model.log[-1]
    assert (reply, exchange.prompt.model) == (exchange.reply.text, used)
    assert [(turn.role, turn.text) for turn in exchange.prompt.turns] == turns
    assert json.loads(exchange.raw)["max_tokens"] == 50


def test_another_model_needs_its_provider_in_its_name(host):
    name = "HostModel(None, max_output_tokens=50).completion([], {!r}).model_name"
    assert in_thread(host, name.format("anthropic/some-model")) == "anthropic/some-model"
    assert in_thread(host, name.format("some-model")) == "ValueError"
