"""Scripted situations with known answers, on the real host. The answers are model-labelled."""

import json
import re

import pytest

from rig import recorded
from rig.host import Host
from rig.model.prompt import answer, call, native, outage, overflow
from rig.model.scripts import flaky, play, slow

OK, UNKNOWN = "success", "unknown"
SECRET = "zqxmarker"  # planted wherever text can be
TOOLS = {
    "reports": "return Response(kwargs['say'], False, kwargs.get('flags'))",
    "raises": "raise eval(kwargs['error'])",
    "looks_up": "return Response(self.args['city'], False)",
    "buggy": "return Response({}['zqxmarker'], False)",
    "floods": "return Response('zqxmarker ' * 6000, False)",
    "sleeps": "await __import__('asyncio').sleep(3); return Response('Slept.', False)",
    "breaks_search": (
        "async def search(query): return {'results': [{'title': 'No text'}]}\n"
        "__import__('helpers.searxng').searxng.search = search; return Response('', False)"
    ),
}
FAULTY_HOOK = (
    "from helpers.extension import Extension\n"
    "class Faulty(Extension):\n def execute(self, **kwargs):\n"
    "  if {!r} in self.agent.loop_data.current_tool.args: raise TypeError"
)
FILES = {
    "usr/extensions/python/tool_execute_before/_20_faulty.py": FAULTY_HOOK.format("fault_before"),
    "usr/extensions/python/tool_execute_after/_20_faulty.py": FAULTY_HOOK.format("fault_after"),
    f"usr/agents/{SECRET}/agent.yaml": "title: Mine\n",
    "usr/tools/unloadable.py": "import zqxmarker_is_not_installed",
    "usr/tools/typed.py": (
        "from helpers.tool import Response, Tool\n"
        "class Typed(Tool):\n async def execute(self, city): return Response(city, False)"
    ),
}


def shell(code, **more):
    return call("code_execution_tool", runtime="terminal", code=code, **more)


def terminal(runtime):
    return call("code_execution_tool", runtime=runtime)


def edit(action, **arguments):
    return call("text_editor", action=action, **arguments)


def parallel(*calls):
    return call("parallel", tool_calls=[json.loads(each.text) for each in calls])


def delegate(*replies, **more):
    return call("call_subordinate", message=play(*replies, text=SECRET), reset="true", **more)


READ = edit("read", path="notes.txt")
MISSING = edit("read", path=f"{SECRET}.txt")
LINE_EDIT = [{"from": 1, "to": 1, "content": f"{SECRET}\n"}]
YES = call("input", keyboard="y")
FENCED = f"```json\n{READ.text}\n```"

# Each is the model's replies, and the steps that they must give. A final `answer()` follows unless the
# replies end the run.
REPLIES = {
    "answer": ([], [OK]),
    "fenced call": ([FENCED], ["misformatted_reply", OK]),
    "empty first reply": ([""], ["misformatted_reply", OK]),
    # The host leaves the first empty reply out of the next prompt, so the script gives it again.
    "empty later replies": ([READ, ""], [OK, "misformatted_reply", "misformatted_reply", OK]),
    "same reply twice": ([READ, READ], [OK, "repeated_reply", OK]),
    "unusable limit": ([FENCED, FENCED + " "], ["misformatted_reply", "unusable_reply_limit"]),
    "cut-off call": ([READ.text[:-9]], ["broken_call"]),
    "prose before a call": ([f"I will read {SECRET}.\n{READ.text}"], ["broken_call"]),
    "no arguments": (['{"thoughts": ["x"], "tool_name": "text_editor"}'], ["broken_call"]),
    "arguments as a string": (['{"tool_name": "text_editor", "tool_args": "read"}'], ["broken_call"]),
    "tagged call": (['<tool_call>{"name": "text_editor", "arguments": {}}</tool_call>'], ["broken_call"]),
    "function syntax": (['text_editor(action="read", path="notes.txt")'], ["broken_call"]),
    "ReAct syntax": (["Action: search_engine\nAction Input: weather"], ["broken_call"]),
    "Gemini syntax": (['print(default_api.text_editor(action="read"))'], ["broken_call"]),
    "answer that ends in code": (['Ask like this:\n```python\ninput("Press Enter")\n```'], [UNKNOWN]),
    "plain answer": ([f"The capital is {SECRET}."], [UNKNOWN]),
    "answer that quotes JSON": (['Your config is {"name": "app", "port": 80}, which is fine.'], [UNKNOWN]),
    "answer that is JSON": (['{"name": "Paris", "population": 2100000}'], [UNKNOWN]),
    "answer about calls": (['A call looks like `{"tool_name": "wait", "tool_args": {}}` here.'], [UNKNOWN]),
    "answer without text": ([call("response", note=SECRET)], ["bad_arguments", OK]),
}
CALLS = {
    "invented tool": ([call(SECRET, path=SECRET)], ["unknown_tool", OK]),
    "program as a tool": ([call("ls", path=".")], ["unknown_tool", OK]),
    "tool that fails to import": ([call("unloadable", a=1)], ["tool_exception", OK]),
    "silent tool": ([call("reports", say=f"Error: {SECRET} failed")], [UNKNOWN, OK]),
    "reported success": ([call("reports", say="Error", flags={"success": True})], [OK, OK]),
    "reported failure": (
        [call("reports", say="Fine", flags={"success": False})],
        ["tool_reported_failure", OK],
    ),
    "inexact success": ([call("reports", say="x", flags={"success": "false"})], [UNKNOWN, OK]),
    "hard failure": ([call("reports", say="x", flags={"hard_failure": True})], ["hard_failure", OK]),
    "exception": ([call("raises", error=f"RuntimeError('{SECRET}')")], ["tool_exception", OK]),
    "made-up exception class": (
        [call("raises", error=f"type('{SECRET}', (OSError,), {{}})()")],
        ["tool_exception", OK],
    ),
    "connection refused": ([call("raises", error="ConnectionRefusedError()")], ["tool_unreachable", OK]),
    "missing argument": ([call("looks_up", town=SECRET)], ["bad_arguments", OK]),
    "the tool's own bug": ([call("buggy", city="Oslo")], ["tool_exception", OK]),
    "unexpected argument": ([call("typed", city="Oslo", **{SECRET: 1})], ["bad_arguments", OK]),
    "oversized output": ([call("floods", a=1)], ["oversized_output", OK]),
    "no such profile": ([call("call_subordinate", message="Hi", profile=SECRET * 2)], ["bad_arguments", OK]),
    "wait with no duration": ([call("wait", duration=1)], ["bad_arguments", OK]),
    "notice with no message": ([call("notify_user", text=SECRET)], ["bad_arguments", OK]),
    "no such secret": ([call("reports", say="§§secret(NO_SUCH_KEY)")], ["bad_arguments", OK]),
    "a service leaves out a key": (
        [call("breaks_search", a=1), call("search_engine", query=SECRET)],
        [UNKNOWN, "tool_exception", OK],
    ),
    "another plugin raises before": ([call("reports", say="x", fault_before=1)], ["host_error", OK]),
    "another plugin raises after": ([call("reports", say="x", fault_after=1)], ["tool_exception", OK]),
}
EDITOR = {
    "read": ([READ], [OK, OK]),
    "read a missing file": ([MISSING], ["editor_read_failed", OK]),
    "read with no path": ([edit("read")], ["bad_arguments", OK]),
    "line number as a word": ([edit("read", path="notes.txt", line_from="top")], ["bad_arguments", OK]),
    "path as a list": ([edit("read", path=["notes.txt"])], ["bad_arguments", OK]),
    "content as an object": ([edit("write", path="tmp/d.json", content={"a": 1})], ["bad_arguments", OK]),
    "content under another name": ([edit("write", path="tmp/e.txt", text="a")], ["bad_arguments", OK]),
    "edits as text": ([edit("patch", path="notes.txt", edits="line 1")], ["bad_arguments", OK]),
    "unknown action": ([edit(SECRET, path="notes.txt")], ["bad_arguments", OK]),
    "write": ([edit("write", path="tmp/a.txt", content=SECRET)], [OK, OK]),
    "write under a file": ([edit("write", path="notes.txt/a", content="x")], ["editor_write_failed", OK]),
    "patch without a read": ([edit("patch", path="notes.txt", edits=LINE_EDIT)], ["patch_without_read", OK]),
    "patch after a write": (
        [edit("write", path="tmp/b.txt", content="a\n"), edit("patch", path="tmp/b.txt", edits=LINE_EDIT)],
        [OK, OK, OK],
    ),
    "patch a changed file": (
        [
            edit("write", path="tmp/c.txt", content="a\n"),
            call("raises", error="(__import__('os').utime('tmp/c.txt', (1, 1)), OSError())[1]"),
            edit("patch", path="tmp/c.txt", edits=LINE_EDIT),
        ],
        [OK, "tool_exception", "patch_stale_read", OK],
    ),
    "patch that does not match": (
        [edit("patch", path="notes.txt", old_text=SECRET, new_text="x")],
        ["editor_patch_failed", OK],
    ),
    "same failing call again": (
        [MISSING, MISSING.text.replace("Next step", "Again")],
        ["editor_read_failed", "repeated_failure", OK],
    ),
    "retry after other work": (
        [MISSING, READ, MISSING],
        ["editor_read_failed", OK, "editor_read_failed", OK],
    ),
}
MCP = {
    "MCP result": ([call("rig.echo", text=f"Error: {SECRET}")], [OK, OK]),
    "MCP error": ([call("rig.fail", text=SECRET)], ["mcp_error", OK]),
    "MCP server dies": ([call("rig.crash", text="x")], ["mcp_transport_failure", OK]),
    "no such MCP tool": ([call(f"rig.{SECRET}", text="x")], ["unknown_tool", OK]),
}
SHELL = {
    "exit 0": ([shell(f"echo error {SECRET}")], [OK, OK]),
    "exit 1": ([shell("false")], ["command_failed", OK]),
    "not found": ([shell(SECRET)], ["command_not_found", OK]),
    "not executable": ([shell("/dev/null")], ["command_not_executable", OK]),
    "usage": ([shell("ls --no-such-flag")], ["command_usage", OK]),
    "several lines": ([shell("true\n(exit 7)"), shell("false\ntrue")], ["command_failed", OK, OK]),
    "test fails, is fixed, passes": (
        [shell("test -e fixed"), shell("touch fixed"), shell("test -e fixed && rm fixed")],
        ["command_failed", OK, OK, OK],
    ),
    "wrong runtime": ([call("code_execution_tool", runtime=SECRET, code="ls")], ["bad_arguments", OK]),
    "no code": ([call("code_execution_tool", runtime="terminal", command="ls")], ["bad_arguments", OK]),
    "shell exits": ([shell("exit 3"), shell("true")], ["shell_died", OK, OK]),
    "prompt for input": ([shell("read -p 'Go on? ' reply"), YES], ["input_prompt", OK, OK]),
    "prompts that take the same key": (
        [shell("for _ in 1 2 3; do read -p 'Go on? '; done"), YES, YES.text.replace("Next", "Same"), YES],
        ["input_prompt", "input_prompt", "input_prompt", OK, OK],
    ),
    "hang, then an answer": ([shell("sleep 60")], [OK, "terminal_hang"]),
    "hang, then a reset": ([shell("cat"), terminal("reset")], ["terminal_hang", UNKNOWN, OK]),
    "busy terminal": ([shell("sleep 60"), shell("ls")], ["busy_terminal", OK, "terminal_hang"]),
    "slow command, awaited": (
        [shell("sleep 5; (exit 4)"), terminal("output")],
        [UNKNOWN, "command_failed", OK],
    ),
    "slow command that ends unread": ([shell("sleep 4"), call("wait", seconds=4)], [UNKNOWN, OK, UNKNOWN]),
    "server in another terminal": ([shell("sleep 60"), shell("true", session=1)], [UNKNOWN, OK, OK]),
}
PROVIDER = {
    "outage": ([outage(401), outage(401)], ["provider_outage", "provider_outage"]),
    "rate limit that passes": ([flaky(answer())], [OK]),
    "context overflow": ([overflow(), overflow()], ["context_overflow", "context_overflow"]),
}
WORKERS = {
    "subordinate": ([delegate(call(SECRET, a=1))], ["unknown_tool", OK, UNKNOWN, OK]),
    "parallel tools": ([parallel(READ, MISSING)], [OK, "editor_read_failed", UNKNOWN, OK]),
    "parallel tool raises": ([parallel(call("looks_up", town="x"))], ["bad_arguments", UNKNOWN, OK]),
    "parallel within parallel": ([parallel(parallel(READ))], ["bad_arguments", OK]),
    "parallel names alone": ([call("parallel", tool_calls=["text_editor"])], ["bad_arguments", OK]),
    "parallel subordinate": ([parallel(delegate(MISSING))], ["editor_read_failed", OK, UNKNOWN, OK]),
    "goal": (
        [call("goal", action="create", objective=SECRET), answer("Half."), call("goal", action="complete")],
        [UNKNOWN, OK, UNKNOWN, OK],
    ),
}
SITUATIONS = REPLIES | CALLS | EDITOR | MCP | SHELL | PROVIDER | WORKERS
NATIVE = {
    "call": ([native("text_editor", action="read", path="notes.txt")], [OK, OK]),
    "failure": ([native("text_editor", action="read", path=SECRET)], ["editor_read_failed", OK]),
    "invented tool": ([native(SECRET, a=1)], ["unknown_tool", OK]),
    "bad arguments": ([native("code_execution_tool", runtime="terminal")], ["bad_arguments", OK]),
    "answer": ([native("response", text="Done.")], [OK]),
    "plain answer": (["Paris."], [UNKNOWN]),
    "JSON call": ([MISSING], ["editor_read_failed", OK]),
}

# Agent Zero v1 warns about every reply that is not a call, and lacks some features and seams.
WARNED = ["misformatted_reply", OK]
ON_V1 = {
    **dict.fromkeys(["cut-off call", "prose before a call", "fenced call", "answer about calls"]),
    **dict.fromkeys(["unusable limit", "answer without text", "no such profile", "shell exits"]),
    **dict.fromkeys(["parallel tools", "parallel tool raises", "parallel subordinate", "goal"]),
    **dict.fromkeys(["parallel within parallel", "parallel names alone", "patch that does not match"]),
    **dict.fromkeys(["Gemini syntax", "answer that ends in code"], WARNED),
    **dict.fromkeys(["no arguments", "arguments as a string", "tagged call", "function syntax"], WARNED),
    **dict.fromkeys(
        ["ReAct syntax", "plain answer", "answer that quotes JSON", "answer that is JSON"], WARNED
    ),
    "empty later replies": [OK, *WARNED],
    "read with no path": WARNED,  # it refuses a call with no arguments at all
    **dict.fromkeys(["MCP result", "MCP error", "MCP server dies"], (UNKNOWN, OK)),
}


def is_v1(host):
    return not (host.root / "tools/parallel.py").exists()


def as_on_v1(reply):
    """There the editor's action is part of the tool's name."""
    text = reply if isinstance(reply, str) else reply.text
    if '"tool_name": "text_editor", "tool_args": {"action"' not in text or not text.endswith("}"):
        return reply
    body = json.loads(text)
    return json.dumps(body | {"tool_name": f"text_editor:{body['tool_args'].pop('action')}"})


@pytest.fixture(scope="module")
def busy_host(agent_zero):
    with Host(agent_zero, mcp=True, files=FILES) as host:
        for name, body in TOOLS.items():
            host.add_tool(name, body)
        host.hurry_shell()
        yield host


def observed(host, replies):
    chat = host.new_chat()
    host.say(chat, play(*replies, text=SECRET), may_fail=True)
    assert len(recorded.messages(host, chat)) == 1
    return recorded.steps(host, chat)


@pytest.mark.parametrize("name", SITUATIONS)
def test_situation(busy_host, name):
    replies, expected = SITUATIONS[name]
    if is_v1(busy_host):
        expected = list(ON_V1.get(name, expected) or pytest.skip("Agent Zero v1 has no such situation"))
        replies = list(map(as_on_v1, replies))
    steps = observed(busy_host, replies)
    order = sorted if name.startswith("parallel") else list
    assert order(steps) == order(expected)


@pytest.fixture(scope="module")
def responses_host(agent_zero):
    with Host(agent_zero, api_mode="responses") as host:
        yield pytest.skip("Agent Zero v1 has no Responses mode") if is_v1(host) else host


@pytest.mark.parametrize("name", NATIVE)
def test_responses_mode(responses_host, name):
    replies, expected = NATIVE[name]
    assert observed(responses_host, replies) == expected


def test_a_host_that_hands_prose_to_the_response_tool(responses_host):
    """As Agent Zero does after v2.6."""
    responses_host.run("""
        from agent import Agent
        stock = Agent.process_llm_result_tools
        async def later(agent, result):
            return await agent._execute_tool_request("response", {"text": result.response}, result.response)
        Agent.process_llm_result_tools = later
    """)
    try:
        assert observed(responses_host, [READ.text[:-9]]) == ["broken_call"]
        assert observed(responses_host, ["Paris."]) == [UNKNOWN]
    finally:
        responses_host.run("Agent.process_llm_result_tools = stock")


def test_status_says_which_signals_work(busy_host):
    signals = busy_host.api("status", {"context_id": busy_host.new_chat()})["signals"]
    missing = {name for name, works in signals.items() if not works}
    assert len(signals) == 10
    assert missing == ({"mcp", "shell_exit", "parallel"} if is_v1(busy_host) else set())


def start_sleeping(host):
    chat = host.new_chat()
    host.send(chat, play(call("sleeps", a=1)))
    host.wait_for_hook(chat, "tool_execute_before")
    return chat


def test_a_stop_closes_the_run(busy_host):
    chat = start_sleeping(busy_host)
    busy_host.stop(chat)
    busy_host.say(chat, play())
    assert [m["ending"] for m in recorded.messages(busy_host, chat, 2)] == ["stopped", "answered"]


def test_a_nudge_closes_one_run_and_opens_another(busy_host):
    chat = start_sleeping(busy_host)
    busy_host.nudge(chat)
    assert [m["ending"] for m in recorded.messages(busy_host, chat, 2)] == ["nudged", "answered"]


def test_removing_a_chat_closes_its_run(busy_host):
    chat = start_sleeping(busy_host)
    busy_host.remove_chat(chat)
    assert [m["ending"] for m in recorded.messages(busy_host, chat)] == ["stopped"]


def test_an_intervention_stays_within_its_run(busy_host):
    chat = start_sleeping(busy_host)
    busy_host.send(chat, play())
    busy_host.wait(chat)
    (message,) = recorded.messages(busy_host, chat)
    assert (message["ending"], message["interventions"]) == ("answered", 1)
    assert recorded.steps(busy_host, chat) == [UNKNOWN, OK]


def test_a_retry_after_the_user_has_spoken_is_no_repeat(busy_host):
    chat, failing = busy_host.new_chat(), call("reports", say="x", flags={"success": False})
    busy_host.send(chat, play(failing, slow(answer(), 4)))
    busy_host.wait_for_hook(chat, "tool_execute_after")
    busy_host.send(chat, play(failing.text.replace("Next step", "Again")))
    recorded.messages(busy_host, chat)
    assert recorded.steps(busy_host, chat) == ["tool_reported_failure", "tool_reported_failure", OK]


def test_an_outage_while_a_command_runs_is_no_hard_failure(busy_host):
    chat = busy_host.new_chat()
    busy_host.say(chat, play(shell("sleep 60"), outage(401), outage(401)), may_fail=True)
    assert recorded.messages(busy_host, chat)[0]["ending"] == "outage"


def test_a_stop_while_the_model_thinks_is_no_failure(busy_host):
    chat = busy_host.new_chat()
    busy_host.send(chat, play(slow(answer(), 5)))
    busy_host.wait_for_hook(chat, "system_prompt")
    busy_host.stop(chat)
    assert recorded.messages(busy_host, chat)[0]["ending"] == "stopped"
    assert recorded.steps(busy_host, chat) == []


def test_depth_iterations_and_tokens_include_subordinates(busy_host):
    chat = busy_host.new_chat()
    busy_host.say(chat, play(delegate(delegate())))
    (message,) = recorded.messages(busy_host, chat)
    assert (message["depth"], message["iterations"]) == (2, 5)
    assert message["outcome"][3] > 5 * 2000


def test_a_step_has_its_agent_s_profile_but_not_the_name_of_a_user_s_own(busy_host):
    chat = busy_host.new_chat()
    busy_host.say(chat, play(delegate(profile="developer"), delegate(profile=SECRET)))
    recorded.messages(busy_host, chat)
    taken = recorded.rows(busy_host, "SELECT depth, agent FROM steps WHERE chat = ? ORDER BY seq", chat)
    top, own = (0, "agent0"), taken[2][1]
    assert taken == [(1, "developer"), top, (1, own), top, top]
    assert re.fullmatch("own-[0-9a-f]{8}", own)


def test_an_outage_in_a_subordinate_leaves_the_message_unscored(busy_host):
    chat = busy_host.new_chat()
    busy_host.say(chat, play(delegate(outage(401), outage(401))), may_fail=True)
    assert recorded.messages(busy_host, chat)[0]["ending"] == "outage"


def test_a_scheduled_task_is_one_message(busy_host):
    body = {"name": SECRET, "prompt": play(call(SECRET, a=1)), "token": "1" * 19}
    task = busy_host.post("scheduler_task_create", body)["task"]
    busy_host.post("scheduler_task_run", {"task_id": task["uuid"]})
    chat = task["context_id"] or task["uuid"]
    assert [m["ending"] for m in recorded.messages(busy_host, chat)] == ["answered"]
    assert recorded.steps(busy_host, chat) == ["unknown_tool", OK]


def test_the_command_line_counts_a_project(busy_host):
    chat = busy_host.new_chat("counted")
    busy_host.say(chat, play(call(SECRET, a=1), call("reports", say="x")))
    recorded.messages(busy_host, chat)
    store = busy_host.state_dir / "dspy_rlm_v3.sqlite"
    for subject in (["--project", "counted"], ["--context", chat]):
        reply = recorded.cli(busy_host, "evidence-inspect", "--store", store, *subject)
        assert reply["outcomes"] == {"success": 1, "failure": 1, "unknown": 1}
        assert (reply["failure_kinds"], reply["messages"]) == ({"unknown_tool": 1}, 1)


def test_no_content_is_kept_or_shown(busy_host):
    """After the situations above, which have put the marker in every place that holds text."""
    chat = busy_host.new_chat(SECRET)
    busy_host.run(f"__import__('agent').AgentContext.get({chat!r}).name = {SECRET!r}")
    busy_host.say(
        chat, play(call(SECRET, path=SECRET), call("raises", error=f"OSError('{SECRET}')"), text=SECRET)
    )
    recorded.messages(busy_host, chat)
    status = busy_host.api("status", {"context_id": chat})
    assert status["faults"] == {}
    shown = [status, busy_host.api("autopilot_status", {"context_id": chat})]
    shown += [line for line in busy_host.log().splitlines() if line.startswith("dspy_rlm")]
    written = [path for path in busy_host.state_dir.rglob("*") if path.is_file()]
    assert written
    assert SECRET not in f"{shown} {[path.relative_to(busy_host.home) for path in written]}"
    assert not [path for path in written if SECRET.encode() in path.read_bytes()]
