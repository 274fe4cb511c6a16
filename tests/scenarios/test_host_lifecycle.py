"""Whatever the host does to its plugins and chats, there is one service and proven guidance holds."""

import shutil

import psutil
import pytest

from rig import original, recorded
from rig.host import Host, wait_for
from rig.model.prompt import answer, call
from rig.model.scripts import NOTES, RULE, play, slow
from rig.traffic import Traffic, settings
from usr.plugins.dspy_rlm.helpers.privacy.runs import CUTOVER_WORD

SERVICES = "[t.ident for t in __import__('threading').enumerate() if t.name == 'dspy_rlm']"
OTHER = "usr/plugins/other"


@pytest.fixture(scope="module")
def host(install):
    """Installed from git, with a rule that is proven in the project `demo`. The last test uninstalls it."""
    files = {f"{OTHER}/plugin.yaml": "name: other\n", f"{OTHER}/helpers/code.py": ""}
    with Host(install, plugin=False, files=files) as running:
        running.install("git")
        running.save_settings(settings("autopilot"))
        Traffic(running).until_event("candidate_activated")
        yield running


def is_guided(host, chat):
    """Sends a message, which must be recorded exactly once by the only service."""
    before = len(recorded.messages(host, chat, 0))
    assert host.say(chat, play(answer("Done."))) == "Done."
    guided = RULE in host.exchanges()[-1].prompt.system
    assert len(recorded.messages(host, chat, before + 1)) == before + 1
    assert len(host.run(SERVICES)) == 1
    return guided


def still_works(host):
    return is_guided(host, host.new_chat("demo"))


def start_slow_message(host, seconds):
    chat, calls = host.new_chat("demo"), len(host.exchanges())
    host.send(chat, play(slow(call("text_editor", action="read", path=NOTES), seconds), answer("Late.")))
    wait_for(lambda: len(host.exchanges()) > calls)
    return chat


def endless(folder):
    (program := folder / "endless").write_text("#!/bin/sh\nexec sleep 600\n")
    program.chmod(0o755)
    return program


def test_an_update_of_helpers_alone_runs_the_new_code_and_spares_a_running_chat(host):
    reasons = host.repository / "helpers/reasons.py"
    reasons.write_text(reasons.read_text().replace("There is no such chat.", "Updated."))
    chat = start_slow_message(host, 2)
    host.update()
    host.wait(chat)
    assert "Late." in host.exchanges()[-1].reply.text
    assert (
        host.http.post("/api/plugins/dspy_rlm/status", json={"context_id": "x"}).json()["message"]
        == "Updated."
    )
    assert still_works(host)
    # The message that spanned the update was either recorded or counted as lost.
    faults = host.api("status", {"context_id": chat})["faults"]
    assert len(recorded.messages(host, chat, 0)) == 1 or faults["facts_dropped"]


def test_another_plugins_uninstall_drops_our_modules_but_not_our_service(host):
    service, chat = host.run(SERVICES), start_slow_message(host, 1)
    host.run("__import__('sys').modules['usr.plugins.dspy_rlm'].marked = True")
    host.post("plugins", {"action": "delete_plugin", "plugin_name": "other"})
    assert [message["ending"] for message in recorded.messages(host, chat)] == ["answered"]
    assert still_works(host)
    assert not host.run("hasattr(__import__('sys').modules['usr.plugins.dspy_rlm'], 'marked')")
    assert host.run(SERVICES) == service


@pytest.mark.parametrize("project", ["", "demo"], ids=["everywhere", "in the project"])
def test_toggling_stops_and_resumes_it(host, project):
    for _ in range(2):
        host.toggle(False, project)
        host.say(chat := host.new_chat("demo"), play())
        assert RULE not in host.exchanges()[-1].prompt.system
        host.toggle(True, project)
        assert still_works(host)
        assert recorded.messages(host, chat, 0) == []


def test_a_moved_chat_takes_its_new_projects_guidance(host):
    chat = host.new_chat("demo")
    host.new_chat("elsewhere")
    assert is_guided(host, chat)
    host.post("projects", {"action": "activate", "context_id": chat, "name": "elsewhere"})
    assert not is_guided(host, chat)
    assert host.api("autopilot_status", {"context_id": chat})["guidance"] == ""
    host.post("projects", {"action": "activate", "context_id": chat, "name": "demo"})
    is_guided(host, chat)  # it may fall into the monitor's holdout
    assert RULE in host.api("autopilot_status", {"context_id": chat})["guidance"]


def test_a_branch_is_a_chat_of_its_own(host):
    if host.kind != "real":
        pytest.skip("the stand-in cannot branch a chat")
    chat = host.new_chat("demo")
    assert is_guided(host, chat)
    last = host.run(f"__import__('agent').AgentContext.get({chat!r}).log.logs[-1].no")
    branch = host.post("plugins/_chat_branching/branch_chat", {"context": chat, "log_no": last})["ctxid"]
    assert is_guided(host, branch)
    assert [len(recorded.messages(host, each)) for each in (chat, branch)] == [1, 1]


def test_a_chat_deleted_while_it_runs_is_closed_once(host):
    chat = start_slow_message(host, 2)
    host.remove_chat(chat)
    assert [message["ending"] for message in recorded.messages(host, chat)] == ["stopped"]
    assert still_works(host)


def test_a_recreated_container_keeps_only_usr_and_goes_on(host):
    host.shut_down(kill=True)
    shutil.rmtree(host.root / "tmp")
    (host.root / "tmp").mkdir()
    volume = host.state_dir.rename(host.home / "volume")
    shutil.copytree(volume, host.state_dir)
    host.start()
    assert still_works(host)


def test_cutover_backup_and_restore_need_no_restart(host):
    original.write_runtime(host.state_dir, 20, live_wal=True)
    assert recorded.cli(host, "migration-start")["state"] == "awaiting_cutover"
    between = host.new_chat("demo")
    assert is_guided(host, between)
    assert recorded.cli(host, "migration-confirm-cutover", "--confirm", CUTOVER_WORD)["state"] == "completed"
    assert still_works(host)
    assert len(recorded.messages(host, between)) == 1

    backup = recorded.cli(host, "backup")["file"]
    host.command(between, "rollback")
    assert not still_works(host)
    assert recorded.cli(host, "restore", "--input", backup)["state"] == "restored"
    wait_for(lambda: still_works(host))


def test_a_generation_that_goes_missing_is_not_replaced_in_silence(start_host):
    host = start_host()
    chat = host.new_chat("demo")
    original.write_runtime(host.state_dir, 20)
    recorded.cli(host, "migration-start")
    recorded.cli(host, "migration-confirm-cutover", "--confirm", CUTOVER_WORD)
    host.shut_down()
    (generation,) = host.state_dir.glob("safe-generations/*.sqlite")
    generation.unlink()
    host.start()
    assert wait_for(lambda: host.api("status", {"context_id": chat})["faults"].get("store_was_missing")) == 1


def test_proven_guidance_reaches_another_project_only_as_a_candidate(host):
    file, traffic = host.home / "guidance.json", Traffic(host, "second")
    exported = recorded.cli(host, "guidance-export", "--project", "demo", "--output", file)
    traffic.send()
    assert recorded.cli(host, "guidance-import", "--project", "second", "--input", file)["state"] == "offered"
    assert not traffic.send().ruled
    traffic.until_event("canary_started")
    assert (traffic.status()["guidance"], traffic.status()["trial"]["guidance"]) == ("", exported["guidance"])
    engines = "SELECT json_extract(body, '$.candidate.engine') FROM records WHERE kind = 'Proposal'"
    assert recorded.rows(host, f"{engines} ORDER BY rowid")[-1] == ("imported",)


def test_uninstall_leaves_no_thread_process_or_file(host):
    """While a chat runs and the worker is being built. Its installer is one of ours that never ends."""
    worker = host.home / "worker"
    host.run(f"__import__('os').environ['DSPY_RLM_WORKER_VENV'] = {str(worker)!r}")
    host.run(f"__import__('sys').executable = {str(endless(host.home))!r}")
    host.run("__import__('sys').modules['dspy_rlm_running'].service.searches.set_up()")
    children = psutil.Process(host.process.current.pid).children
    wait_for(lambda: "sleep" in [child.name() for child in children(recursive=True)])
    started, chat = children(recursive=True), start_slow_message(host, 1)
    host.uninstall()
    host.wait(chat)
    assert host.say(chat, play(answer("Done."))) == "Done."
    assert host.run(SERVICES.replace("== 'dspy_rlm'", ".startswith('dspy_rlm')")) == []
    assert [child for child in started if child.is_running()] == []
    assert list(host.root.rglob("*dspy_rlm*")) == list(worker.iterdir()) == []
