"""The stand-in fires the hooks that Agent Zero fires, in the same order and with the same arguments."""

import pytest

from rig.host import Host, wait_for
from rig.model.prompt import answer, call, outage, overflow
from rig.model.scripts import NOTES, flaky, play, slow
from rig.standin.launch import StandIn

READ = call("text_editor", action="read", path=NOTES)
FENCED = f"```json\n{READ.text}\n```"

MESSAGES = {
    "answer": [answer()],
    "tool": [READ],
    "editor error": [call("text_editor", action="read", path="absent.txt")],
    "invented tool": [call("read_file", path=NOTES)],
    "repairable error": [call("response", words="Hello")],
    "tool raises": [call("broken")],
    "tool raises twice": [call("broken", attempt=1), call("broken", attempt=2)],
    "misformat": [FENCED],
    "repeat": [READ, READ],
    "unusable limit": [FENCED, FENCED],
    "empty reply": [""],
    "prose": ["Just words."],
    "cut-off call": [READ.text[:-9]],
    "no arguments": ['{"tool_name": "response"}'],
    "subordinate": [call("call_subordinate", message=play(READ), reset=True)],
    "rate limit that passes": [flaky(answer())],
    "outage": [outage(401)],
    "overflow": [overflow()],
}
INTERRUPTIONS = {
    "stop": Host.stop,
    "remove": Host.remove_chat,
    "nudge": Host.nudge,
    "intervention": lambda host, chat: host.send(chat, play(answer("Changed."))),
}


@pytest.fixture(scope="module")
def hosts(agent_zero):
    if not (agent_zero.source / "helpers/litellm_transport.py").exists():
        pytest.skip("the stand-in follows Agent Zero v2, and this is v1")
    with Host(agent_zero, plugin=False) as real, Host(StandIn(), plugin=False) as stand_in:
        for host in (real, stand_in):
            host.add_tool("broken", "raise KeyError('missing')")
        yield real, stand_in


def hooks(host, chat):
    return [entry | {"chat": None} for entry in host.trace(chat)]


@pytest.mark.parametrize("name", MESSAGES)
def test_a_message(hosts, name):
    def outcome(host):
        chat = host.new_chat("alpha")
        return host.say(chat, play(*MESSAGES[name]), may_fail=True), hooks(host, chat)

    (real_answer, real_hooks), (answer, stand_in_hooks) = map(outcome, hosts)
    assert real_hooks[0]["point"] == "AgentContext/communicate/start"
    assert stand_in_hooks == real_hooks
    assert answer == real_answer


@pytest.mark.parametrize("name", INTERRUPTIONS)
def test_an_interruption(hosts, name):
    def outcome(host):
        chat, message = host.new_chat(), play(slow(READ, 2), text=name)
        host.send(chat, message)
        wait_for(lambda: any(exchange.prompt.message == message for exchange in host.exchanges()))
        INTERRUPTIONS[name](host, chat)
        if name != "remove":
            host.wait(chat)
        # Whether a nudged run still fires these two is a race inside Agent Zero.
        racing = ("message_loop_end", "monologue_end") if name == "nudge" else ()
        return [entry for entry in hooks(host, chat) if entry["point"] not in racing]

    real, stand_in = map(outcome, hosts)
    assert stand_in == real
