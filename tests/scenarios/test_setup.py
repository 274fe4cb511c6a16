"""Installing the plugin, and which chats it sets up."""

import pytest

from rig import recorded
from rig.host import wait_for
from rig.model.scripts import play
from rig.traffic import Traffic, settings


def state_of(host, chat):
    return host.api("status", {"context_id": chat})["plugin_state"]


def after_a_message(host, project):
    chat = host.new_chat(project)
    host.say(chat, play())
    recorded.messages(host, chat)
    return chat


def paths(host):
    state = host.state_dir
    return "--store", state / "dspy_rlm_v3.sqlite", "--manifest", state / "store-authority-manifest.json"


@pytest.mark.parametrize("how", ["git", "zip", "copy"])
def test_once_installed_it_observes(start_host, how):
    host = start_host(plugin=False)
    host.install(how)
    chat = after_a_message(host, "alpha")
    assert state_of(host, chat) == "ready"
    assert host.api("autopilot_status", {"context_id": chat})["mode"] == "observe"


def test_one_message_sets_up_its_whole_project_and_no_other(host):
    host.save_settings({})
    silent, elsewhere = host.new_chat("one"), host.new_chat("two")
    project = "project-readiness-inspect", *paths(host), "--chats-dir", host.chats_dir, "--project", "one"
    assert recorded.cli(host, *project)["missing_context_refs"] == [silent]
    after_a_message(host, "one")
    assert (state_of(host, silent), state_of(host, elsewhere)) == ("ready", "uninitialized")
    reply = recorded.cli(host, *project)
    assert (reply["state"], reply["context_count"], reply["ready_count"]) == ("ready", 2, 2)
    for chat, state in ((silent, "ready"), (elsewhere, "activation_scope_missing")):
        assert recorded.cli(host, "readiness-inspect", *paths(host), "--context", chat)["state"] == state


def test_chats_with_no_project_are_set_up_only_when_included(host):
    host.save_settings({})
    chat = after_a_message(host, None)
    assert state_of(host, chat) == "uninitialized"
    assert host.api("autopilot_status", {"context_id": chat})["cycle_state"] == "chat_has_no_project"
    host.save_settings({"automation": {"include_unassigned_chats": True}})
    after_a_message(host, None)
    assert state_of(host, chat) == "ready"


def test_automatic_set_up_can_be_turned_off(host):
    host.save_settings({"automatic_project_genesis": False})
    assert state_of(host, after_a_message(host, "manual")) == "uninitialized"


def test_under_current_chat_scope_each_chat_learns_alone(host):
    saved = settings("autopilot", scope="current_chat") | {"prompt_optimization": {"canary_percentage": 99}}
    host.save_settings(saved)
    traffic, long_chat = Traffic(host, "narrow"), host.new_chat("narrow")
    for number in range(12):
        host.say(long_chat, f"Read my notes, please ({number}).")
    wait_for(lambda: host.api("autopilot_status", {"context_id": long_chat})["trial"], 120)
    assert not any(traffic.send().ruled for _ in range(3))


def test_a_bad_setting_is_not_saved(host):
    host.save_settings({})
    body = {"action": "save_config", "plugin_name": "dspy_rlm", "settings": {"automation": {"mode": "on"}}}
    refused = host.http.post("/api/plugins", json=body)
    assert refused.status_code == 500
    assert "automation.mode" in refused.text
    assert (host.plugin_dir / "config.json").read_text() == "{}"
