"""Replay's side of a real Agent Zero. The stand-in has no model layer to test."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain, count, islice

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


def model_of_chat(host, name="chosen", **kwargs):
    """A HostModel for a chat that has a model of its own."""
    chat = host.new_chat()
    chosen = {"provider": "other", "name": name, "api_base": host.model.url, "kwargs": kwargs}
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
    venice = {"enable_web_search": "on", "include_venice_system_prompt": False}
    model = model_of_chat(host, max_tokens=9000, extra_body=extra, venice_parameters=venice, n=3, **hosted)
    assert ask(host, play(answer()), model) == answer().text
    sent = json.loads(host.model.log[-1].raw)
    assert (sent["model"], sent["max_tokens"], sent["top_k"]) == ("chosen", 300, 7)
    assert not {"tools", "web_search_options", "plugins", "n"} & sent.keys()
    assert sent["venice_parameters"] == {"include_venice_system_prompt": False}


def test_no_fallback_model_answers_for_one_that_is_down(host):
    model, calls = model_of_chat(host, fallbacks=["openai/spare"]), len(host.model.log)
    assert ask(host, play(outage(500)), model) == "Outage"
    assert [each.prompt.model for each in host.model.log[calls:]] == ["chosen"]


def streamed(host, events, **kwargs):
    """The reply from a provider that ignores the output limit, and whether we hung up on it."""

    class Provider(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            try:
                for event in islice(events, 300):
                    self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
                    time.sleep(0.02)
            except ConnectionError:
                self.server.hung_up = True

    with HTTPServer(("127.0.0.1", 0), Provider) as server, ThreadPoolExecutor(1) as thread:
        server.hung_up, server.timeout = False, 60
        thread.submit(server.handle_request)
        # LiteLLM streams Responses only from a model that it knows.
        model = model_of_chat(host, "gpt-4o", api_base=f"http://127.0.0.1:{server.server_port}", **kwargs)
        reply = ask(host, "Hi.", model)
    return reply, server.hung_up


def chunk(text, field="content"):
    return {"id": "a", "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": {field: text}}]}


def text_event(text):
    place = {"item_id": "a", "output_index": 0, "content_index": 0}
    return {"type": "response.output_text.delta", "delta": text} | place


@pytest.mark.parametrize(("mode", "event"), [("chat", chunk), ("responses", text_event)])
def test_a_provider_that_goes_on_is_cut_off_at_the_limit_or_after_a_whole_call(host, mode, event):
    if not host.version_2:
        pytest.skip("this Agent Zero has one mode, and reads a reply to its end")
    endless = (f" and then came number {number} of them" for number in count())
    reply, hung_up = streamed(host, map(event, endless), a0_api_mode=mode)
    assert (hung_up, 900 < len(reply) < 1500) == (True, True)
    whole = streamed(host, map(event, chain([answer().text], endless)), a0_api_mode=mode)
    assert whole == (answer().text, True)


def test_a_call_that_reasoning_left_no_room_for_is_not_a_mistake(host):
    events = [chunk("Let me see. " * 66, "reasoning_content"), chunk(answer().text[:-9])]
    assert streamed(host, events)[0] == "Outage"


def test_functions_that_the_host_would_not_send_are_not_charged_for(host):
    model = model_of_chat(host, a0_api_mode="responses", custom_llm_provider="openrouter")
    assert in_thread(host, f"len({model}.request('', []).functions)") == 0


def test_responses_mode_declares_functions_but_no_hosted_tool_and_stores_nothing(host):
    if not host.version_2:
        pytest.skip("this Agent Zero has no Responses mode")
    model = model_of_chat(host, a0_api_mode="responses", responses_builtin_tools=["web_search"], store=True)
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
