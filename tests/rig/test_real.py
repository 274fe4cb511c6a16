"""What only the real host has: a shell, MCP and the Responses API."""

import pytest

from rig.host import Host
from rig.model.prompt import answer, call, native
from rig.model.scripts import NOTES, play
from rig.real import write

WATCH_SOCKETS = """
import sys
reached = set()
def watch(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        reached.add("%s:%s" % (args[1] if event == "socket.connect" else args)[:2])
sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def host(agent_zero, tmp_path_factory):
    site = write(tmp_path_factory.mktemp("site") / "sitecustomize.py", WATCH_SOCKETS).parent
    watched = {"PYTHONPATH": str(site)}
    with Host(agent_zero, plugin=False, mcp=True, api_mode="responses", environment=watched) as running:
        yield running


def result_of(host, step):
    assert host.say(host.new_chat("alpha"), play(step, answer("Seen."))) == "Seen."
    return "".join(turn.text for turn in host.exchanges()[-1].prompt.turns[-2:] if turn.role != "assistant")


def test_the_shell_stays_in_the_scratch_folder(host):
    code = "echo at:$PWD:$(command -v chpasswd)"
    result = result_of(host, call("code_execution_tool", runtime="terminal", code=code))
    assert f"at:{host.root}/usr/projects/alpha:{host.home}/bin/chpasswd" in result


def test_mcp(host):
    assert "Ahoy" in result_of(host, call("rig.echo", text="Ahoy"))


def test_native_calls_and_held_state(host):
    if not (host.root / "helpers/litellm_transport.py").exists():
        pytest.skip("Agent Zero v1 has no Responses mode")
    assert "Water the plants" in result_of(host, native("text_editor", action="read", path=NOTES))
    chat = host.new_chat()
    assert [host.say(chat, play(word)) for word in ("One.", "Two.")] == ["One.", "Two."]
    assert b"previous_response_id" in host.requests()[-1]
    assert b'"role":"system"' not in host.requests()[-1]


def test_the_host_reaches_only_itself_and_the_model(host):
    host.say(host.new_chat(), "Read the notes.")
    reached = {f"http://{address}" for address in host.run("list(__import__('sitecustomize').reached)")}
    assert reached - {host.url} == {host.model.url.removesuffix("/v1")}
