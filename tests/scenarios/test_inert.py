"""When the plugin should change nothing, or is broken, the model is sent the very same bytes."""

import sqlite3
from contextlib import closing

import pytest

from rig import recorded
from rig.host import Host, wait_for
from rig.model.prompt import call
from rig.model.scripts import play
from rig.traffic import Traffic, settings

STORE = "dspy_rlm_v3.sqlite"
MIXED = play(call("read_file", path="x"), call("text_editor", action="read", path="missing.txt"), "Plain.")
SHELL = [
    "echo $? one; (exit 3)",
    "echo $?; history | wc -l",
    "set -x; false",
    "set +x; set -eu; true | true",
    "echo ${PIPESTATUS[@]} $_; set +eu",
    "no-such-command",
    "echo $SEEN",
]


def converse(host, messages=13):
    traffic = Traffic(host)
    for _ in range(messages):
        traffic.send()
    host.say(traffic.chat, MIXED)
    return traffic


@pytest.fixture(scope="module")
def stock(install):
    with Host(install, plugin=False) as host:
        converse(host)
        return host.requests()


@pytest.mark.parametrize(
    ("saved", "state"),
    [
        (None, "observe_mode"),
        (settings("review"), "awaiting_review"),
        (settings("autopilot", authority_consent_revision=1), "consent_required"),
        (settings("autopilot") | {"enabled": False}, "plugin_disabled"),
        (settings("autopilot", scope="everywhere"), "settings_invalid"),
    ],
)
def test_without_authority_nothing_is_changed(start_host, stock, saved, state):
    host = start_host(settings=saved and saved | {"prompt_optimization": {"canary_percentage": 99}})
    traffic = converse(host)
    wait_for(lambda: traffic.status()["cycle_state"] == state, 120)
    assert host.requests() == stock


def test_when_off_nothing_is_changed_or_written(start_host, stock):
    host = start_host(settings=settings("autopilot"), files={"usr/plugins/dspy_rlm/.toggle-0": ""})
    traffic = converse(host)
    assert host.requests() == stock
    assert host.api("status", {"context_id": traffic.chat})["plugin_state"] == "disabled"
    assert not host.state_dir.exists()


@pytest.mark.parametrize("module", ["helpers/trials/plan.py", "helpers/host/entry.py"])
def test_chats_work_when_a_module_fails_to_import(start_host, stock, module):
    host = start_host(settings=settings("autopilot"), files={f"usr/plugins/dspy_rlm/{module}": "1 / 0"})
    traffic = converse(host)
    assert host.requests() == stock
    if "entry" not in module:
        reply = host.http.post("/api/plugins/dspy_rlm/status", json={"context_id": traffic.chat}).json()
        assert (reply["plugin_state"], reply["reason_codes"]) == ("blocked", ["plugin_import_failed"])


def test_chats_work_with_the_store_locked_missing_or_corrupt(start_host, stock):
    host = start_host()
    store, traffic = host.state_dir / STORE, Traffic(host)

    def send(count):
        for _ in range(count):
            traffic.send()

    def status():
        return host.api("status", {"context_id": traffic.chat})

    wait_for(store.exists)
    with closing(sqlite3.connect(store, isolation_level=None, timeout=10)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        send(5)
        wait_for(lambda: status()["plugin_state"] == "blocked")
    assert len(recorded.messages(host, traffic.chat, 5)) == 5  # kept, and written once the lock had gone

    store.unlink()
    send(3)
    recorded.messages(host, traffic.chat)

    store.write_bytes(b"not a database " * 500)
    send(5)
    host.say(traffic.chat, MIXED)
    wait_for(lambda: status()["plugin_state"] == "ready")
    assert status()["damaged_stores"] == 1
    assert host.requests() == stock


def test_reading_exit_statuses_changes_nothing_that_the_model_sees(agent_zero):
    replies = [call("code_execution_tool", runtime="terminal", code=code) for code in SHELL]
    sent, steps = [], []
    for options in ({"plugin": False}, {}, {"settings": {"trace_capture": {"shell_exit_status": False}}}):
        with Host(agent_zero, **options) as host:
            with (host.home / ".bashrc").open("a") as bashrc:
                bashrc.write("PS1='rig@host:~$ '; PROMPT_COMMAND='SEEN=\"${SEEN-}$?,\"'\n")
            chat = host.new_chat()
            host.say(chat, play(*replies))
            sent.append(host.requests())
            if options.get("plugin", True):
                recorded.messages(host, chat)
                steps.append(recorded.steps(host, chat)[:3])
    assert steps == [["command_failed", "success", "command_failed"], ["unknown"] * 3]
    assert sent[0] == sent[1] == sent[2]
