"""Hooks do no I/O on a chat's loop, never raise, and hold only so much in memory."""

import sqlite3
from contextlib import closing

import pytest

from rig import recorded
from rig.host import Host, wait_for
from rig.model.prompt import call, outage
from rig.model.scripts import play
from rig.traffic import Traffic, settings

# Notes each call into an I/O module while one of the observer's methods runs on a chat's loop.
WATCH = """
import sys, threading
service = sys.modules["dspy_rlm_running"].service
observer, io_calls, hooks = service.observer, [], set()

def note(frame, event, function):
    if event == "c_call":
        module = function.__module__ or type(function.__self__).__module__
        if module.strip("_") in ("posix", "io", "sqlite3", "socket", "ssl", "select") or function is print:
            io_calls.append(function.__name__)

def watched(function, *args, **kwargs):
    sys.setprofile(note)
    try:
        function(*args, **kwargs)
    finally:
        sys.setprofile(None)

class Watcher:
    def __getattr__(self, name):
        if not threading.current_thread().name.startswith("AgentContext"):
            return getattr(observer, name)
        hooks.add(name)
        return lambda *args, **kwargs: watched(getattr(observer, name), *args, **kwargs)

service.observer = Watcher()
"""
SERVICE = "__import__('sys').modules['dspy_rlm_running'].service"


def test_hooks_do_no_io_on_the_chat_loop(start_host):
    host = start_host(settings=settings("autopilot") | {"prompt_optimization": {"canary_percentage": 50}})
    traffic = Traffic(host)
    traffic.until_event("canary_started")
    host.run(WATCH)
    traffic.until(lambda: any(sent.ruled for sent in traffic.sent[-5:]))
    shell = call("code_execution_tool", runtime="terminal", code="false")
    troubles = [call("response"), call("call_subordinate", message=play()), shell, '{"tool_name": "te']
    host.say(host.new_chat("fresh"), play(*troubles))
    host.say(host.new_chat(), play(outage(401)), may_fail=True)
    on_every_run = {"run_started", "system_prompt", "model_replied", "tool_started", "tool_returned"}
    assert set(host.run("list(hooks)")) >= on_every_run | {"loop_ended", "run_ended", "exception_raised"}
    assert host.run("io_calls") == []
    assert host.run("watched(service.reread_controls); io_calls")  # the watch does see I/O


def test_a_fault_in_every_hook_is_counted_and_reaches_no_chat(start_host):
    host = start_host()
    host.run(f"{SERVICE}.observer = None")
    chat = host.new_chat("alpha")
    assert host.say(chat, play()) == "Done."
    wait_for(lambda: recorded.rows(host, "SELECT 1 FROM faults WHERE name LIKE 'run_ended.%'"))
    wait_for(lambda: host.api("status", {"context_id": chat})["faults"]["system_prompt.AttributeError"] == 1)


def test_a_flood_is_dropped_and_counted(start_host):
    host = start_host()
    chat = host.new_chat("alpha")
    longest = host.run(f"""
        from usr.plugins.dspy_rlm.helpers.evidence.facts import Origin, Result, Step
        service, longest = {SERVICE}, 0
        for number in range(100_000):
            step = Step(str(number // 100), number % 100, 0, None, Result.UNKNOWN, None, None)
            service.emit(Origin("alpha", {chat!r}), step)
            longest = max(longest, len(service._queue))
        longest
    """)
    assert longest <= 20_000

    def accounted():
        dropped = host.api("status", {"context_id": chat})["faults"]["facts_dropped"]
        return recorded.rows(host, "SELECT sum(count) FROM daily_steps") == [(100_000 - dropped,)]

    wait_for(accounted)
    assert len(recorded.steps(host, chat)) == 1800


@pytest.mark.parametrize("note", ["usr/plugins/dspy_rlm/state/backlog", "tmp/dspy_rlm.backlog"])
def test_facts_lost_to_a_kill_while_the_store_is_locked_are_counted_once(start_host, note):
    """Each place of the note alone: a folder stands in the way of the other."""
    other = {"usr/plugins/dspy_rlm/state/backlog", "tmp/dspy_rlm.backlog"} - {note}
    host = start_host(files={f"{other.pop()}/blocked": ""})
    chat = host.new_chat("alpha")
    host.say(chat, play(call("invented", a=1)))
    recorded.messages(host, chat)
    facts = len(recorded.steps(host, chat)) + 1
    with closing(sqlite3.connect(host.state_dir / "dspy_rlm_v3.sqlite", timeout=30)) as db:
        db.execute("BEGIN EXCLUSIVE")
        host.say(chat, play(call("invented", a=1)))
        wait_for(lambda: int((host.root / note).read_text()) == facts)
        host.shut_down(kill=True)
    for _ in range(2):
        host.start()
        host.run(f"{SERVICE}.catch_up()")
        assert host.api("status", {"context_id": chat})["faults"] == {"facts_dropped": facts}
        host.shut_down(kill=True)


def test_a_service_that_is_behind_lets_other_writers_in(start_host):
    host = start_host()
    chat = host.new_chat("alpha")
    host.say(chat, play())
    host.run(f"""
        import sys, time
        from usr.plugins.dspy_rlm.helpers.evidence.facts import Origin, Result, Step
        service = {SERVICE}
        module = sys.modules[type(service).__module__]
        module.BATCH, module.take_in = 1, lambda *_: time.sleep(0.3) or set()
        for number in range(100):
            service.emit(Origin("alpha", {chat!r}), Step("m", number, 0, None, Result.UNKNOWN, None, None))
    """)
    with closing(sqlite3.connect(host.state_dir / "dspy_rlm_v3.sqlite", timeout=2)) as db:
        for _ in range(3):
            host.run("service.catch_up(); time.sleep(0.2)")
            db.execute("BEGIN IMMEDIATE")
            db.rollback()
    assert host.run("len(service._queue)")


def test_a_fault_that_is_saved_while_status_answers_is_shown_once(start_host):
    host = start_host()
    chat = host.new_chat("alpha")
    host.say(chat, play())
    host.run(f"""
        import sys
        service, views = {SERVICE}, sys.modules["usr.plugins.dspy_rlm.helpers.views.status"]
        def saving_first(question, look=views.look):
            views.look = look
            service.catch_up()
            return look(question)
        views.look, sys.modules[type(service).__module__].TICK_SECONDS = saving_first, None
        service.catch_up()
        service.faults["once"] += 1
    """)
    assert host.api("status", {"context_id": chat})["faults"] == {"once": 1}
    assert recorded.rows(host, "SELECT name, count FROM faults") == [("once", 1)]


def test_a_search_and_a_chat_can_meet_at_the_hosts_rate_limiter(agent_zero):
    with Host(agent_zero, settings=settings("review")) as host:
        chat = host.new_chat("alpha")
        host.say(chat, play())
        host.run(f"""
            import models, threading, time
            from concurrent.futures import ThreadPoolExecutor
            from usr.plugins.dspy_rlm.helpers.host.replay import HostModel
            from usr.plugins.dspy_rlm.helpers.replay.model import Turn
            for limiter in models.rate_limiters.values():  # so that its lock is held for a while
                limiter.values["requests"] += [(time.time() + 600, 0)] * 1_000_000
            def search():
                model = HostModel("alpha", {chat!r}, max_output_tokens=100)
                while not enough.is_set():
                    model.request("", [Turn(role="user", text="Hello")]).send(timeout=20)
            enough = threading.Event()
            searching = ThreadPoolExecutor().submit(search)
        """)
        for _ in range(4):
            assert host.say(chat, play(call("invented", a=1))) == "Done."
        host.run("enough.set(); searching.result(10)")
        assert "different event loop" not in host.log()


def test_facts_keep_to_their_limits_and_daily_counts_stay(start_host):
    limits = {"max_events_per_loop": 2, "max_events_per_context": 10, "event_ttl_seconds": 3600}
    host = start_host(settings={"trace_capture": limits})
    chat = host.new_chat("alpha")
    three_mistakes = play(*(call(f"invented{number}", a=1) for number in range(3)))
    host.say(chat, three_mistakes)
    assert recorded.messages(host, chat)[0]["outcome"][0] == {"unknown_tool": 3}
    assert len(recorded.steps(host, chat)) == 2
    for _ in range(5):
        host.say(chat, three_mistakes)
    recorded.messages(host, chat, 6)
    assert len(recorded.steps(host, chat)) == 10
    host.advance_clock(3700)
    wait_for(lambda: not recorded.steps(host, chat))
    assert recorded.rows(host, "SELECT count(*) FROM messages") == [(0,)]
    assert recorded.rows(host, "SELECT sum(count), sum(with_mistakes) FROM daily_messages") == [(6, 6)]


def test_facts_outlive_a_jump_of_the_clock_unless_it_lasts(start_host):
    host = start_host()
    chat = host.new_chat("alpha")
    host.say(chat, play(call("invented", a=1)))
    recorded.messages(host, chat)
    month = 30 * 86_400
    for seconds, kept in ((month, True), (600, True), (-month, True), (month, True), (1000, False)):
        host.advance_clock(seconds)
        host.run(f"{SERVICE}.catch_up()")
        assert bool(recorded.steps(host, chat)) == kept


def test_nothing_is_written_while_the_host_sets_up_its_watchdog(start_host):
    meanwhile = """
import os, pathlib, sys, time
from helpers.extension import Extension

class Meanwhile(Extension):
    def execute(self, **kwargs):
        def stamps():
            state = pathlib.Path("usr/plugins/dspy_rlm/state")
            return {path: path.stat().st_mtime_ns for path in state.iterdir()}

        before = stamps()
        sys.modules["dspy_rlm_running"].faults["facts_dropped"] += 1
        time.sleep(1)
        os.environ["QUIET"] = str(bool(before) and stamps() == before)
"""
    point = "usr/plugins/rig_probe/extensions/python/_functions/__main__/init_a0/end"
    host = start_host(files={f"{point}/_11_wait.py": meanwhile})
    assert host.run("__import__('os').environ['QUIET']") == "True"
    wait_for(lambda: not host.run("+__import__('sys').modules['dspy_rlm_running'].faults"))
