"""Searches inside a running host, as a user meets them."""

import itertools
import sqlite3
import time
from contextlib import closing

import psutil
import pytest

from rig.host import Host, wait_for
from rig.model.prompt import Reply, outage
from rig.model.scripts import RULE, errs, searcher, slow
from rig.standin.launch import StandIn
from usr.plugins.dspy_rlm.helpers.search.environment import Environment, Status
from usr.plugins.dspy_rlm.helpers.store.state import State

NUMBERS = itertools.count()


def settings(mode="review", **sections):
    return {"automation": {"mode": mode, "authority_consent_revision": 2}} | sections


def status(host, chat):
    return host.api("autopilot_status", {"context_id": chat})


def job(host, chat, state):
    return wait_for(
        lambda: [each for each in status(host, chat).get("jobs", []) if each["state"] == state], 120
    )[0]


def gather_evidence(host):
    """Twelve messages, half of them with an invented tool."""
    chat = host.new_chat("garden")
    messages = (f"Read my notes, {number}." for number in NUMBERS)
    for wrong in [True, False] * 6:
        host.say(chat, next(text for text in messages if errs(text, ruled=False) == wrong))
    return chat


def search_calls(host):
    return [each for each in host.model.log if each.prompt.turns and searcher(each.prompt)]


def on_search(host, change):
    """Passes each of a search's replies through `change`, until the script is removed again."""
    host.model.scripts.insert(0, lambda prompt: (reply := searcher(prompt)) and change(reply))


@pytest.fixture
def reviewing():
    with Host(StandIn(), settings=settings()) as host:
        yield host


def test_without_a_worker_the_heuristic_is_replayed_and_every_call_is_paid_for(start_host):
    host = start_host(settings=settings())
    chat = gather_evidence(host)
    done = job(host, chat, "done")
    assert (done["engine"], done["disposition"]) == ("heuristic", "promotion_ready")
    assert [note["reason_code"] for note in done["notes"]] == ["worker_not_ready"]
    now = status(host, chat)
    assert (now["cycle_state"], now["workers"]["step"]) == ("awaiting_review", "create_folder")
    assert now["budget"]["day_spent"] == done["spent"]
    assert done["spent"]["calls"] == len(search_calls(host)) > 0
    assert (
        done["spent"]["tokens"]
        > sum(len(turn.text) for each in search_calls(host) for turn in each.prompt.turns) / 5
    )
    assert now["project_counts"]["messages"] == 12
    assert host.api("status", {"context_id": chat})["faults"] == {}


def test_a_listed_price_counts_against_the_dollar_cap():
    with Host(StandIn(), settings=settings(optimization={"max_cost_usd": 2.2})) as host:
        host.run("__import__('litellm').model_cost['scripted'] = {'output_cost_per_token': 0.001}")
        failed = job(host, gather_evidence(host), "failed")
        assert (failed["reason_code"], failed["disposition"]) == ("job_budget_spent", "review_only")
        assert 2.2 - 2.048 < failed["spent"]["dollars"] <= 2.2
        assert failed["spent"]["calls"] == len(search_calls(host)) > 1


@pytest.mark.parametrize("cap", ["max_job_calls", "max_daily_calls"])
def test_a_cap_that_is_lowered_holds_for_the_search_that_is_running(reviewing, cap):
    on_search(reviewing, lambda reply: slow(reply, 0.5))
    chat = gather_evidence(reviewing)
    wait_for(lambda: search_calls(reviewing))
    reviewing.save_settings(settings(optimization={cap: 5}))
    assert job(reviewing, chat, "failed")["spent"]["calls"] == 5


def test_a_search_outwaits_a_held_lock(reviewing):
    on_search(reviewing, lambda reply: slow(reply, 0.2))
    chat = gather_evidence(reviewing)
    wait_for(lambda: search_calls(reviewing))
    with closing(sqlite3.connect(State(reviewing.state_dir).store)) as db:
        db.execute("BEGIN IMMEDIATE")
        time.sleep(3)
    del reviewing.model.scripts[0]
    assert job(reviewing, chat, "done")["attempts"] == 1


def test_a_gateways_model_has_its_makers_price_and_the_analysis_leaves_the_replay_its_share(reviewing):
    spent, refused = reviewing.run("""
        import asyncio, litellm, threading
        from usr.plugins.dspy_rlm.helpers.host.metered import Ask, HostModel, Metered, Settings
        from usr.plugins.dspy_rlm.helpers.search.budget import Budget, Cost, Spent
        litellm.model_cost["big"] = {"input_cost_per_token": 4, "cache_creation_input_token_cost": 5}

        def run():
            host = HostModel(None, max_output_tokens=100)
            host._chat_model.model_name = "openrouter/maker/big"
            budget = Budget(Cost(100, 10**6, 10 * host.request("", ()).prompt_tokens), Cost())
            model, refused = Metered(host, budget, Settings(), threading.Event()), False
            try:
                with budget.keeping(calls=3):
                    model.analyst(Ask(turns=[("user", "Hello.")]))
            except Spent:
                refused = True
            model.ask("", ())
            return budget.spent.dollars / host.request("", ()).prompt_tokens, refused

        await asyncio.to_thread(run)
    """)
    assert (spent, refused) == (5, True)


def test_the_analysis_model_is_chosen_in_the_manuals_order(reviewing):
    chosen = reviewing.run("""
        import os
        from usr.plugins.dspy_rlm.helpers.host.metered import analyst_name
        from usr.plugins.dspy_rlm.helpers.settings import parse
        saved, names = {}, []
        for add in (
            lambda: None,
            lambda: os.environ.update(DSPY_MODEL="p/d"),
            lambda: os.environ.update(DSPY_RLM_MODEL="p/c"),
            lambda: saved.update(evaluator={"preferred_dspy_model": "p/b"}, rlm={"model_ref": " "}),
            lambda: saved.update(rlm={"model_ref": "p/a"}),
        ):
            add()
            names.append(analyst_name(parse(saved)))
        names
    """)
    assert chosen == ["", "p/d", "p/c", "p/b", "p/a"]


def test_a_killed_host_leaves_its_reservation_spent_and_the_job_is_taken_up_again(reviewing):
    on_search(reviewing, lambda reply: slow(reply, 60))
    chat = gather_evidence(reviewing)
    wait_for(lambda: search_calls(reviewing))
    reviewing.restart(kill=True)
    del reviewing.model.scripts[0]
    assert job(reviewing, chat, "running")["spent"]["tokens"] > 2048
    reviewing.advance_clock(46)
    assert job(reviewing, chat, "queued")["reason_code"] == "work_interrupted"
    reviewing.advance_clock(61)
    done = job(reviewing, chat, "done")
    assert (done["attempts"], done["spent"]["calls"]) == (2, len(search_calls(reviewing)))


def test_an_outage_is_retried_twice_and_then_leaves_a_candidate_that_cannot_be_tried(reviewing):
    on_search(reviewing, lambda _: outage(401))
    chat = gather_evidence(reviewing)
    for attempt in (1, 2):
        wait_for(lambda attempt=attempt: job(reviewing, chat, "queued")["attempts"] == attempt)
        reviewing.advance_clock(60 * attempt + 1)
    failed = job(reviewing, chat, "failed")
    assert (failed["reason_code"], failed["disposition"]) == ("model_outage", "review_only")
    assert len(search_calls(reviewing)) == failed["spent"]["calls"] == 3
    assert status(reviewing, chat)["cycle_state"] == "needs_messages"


def test_a_search_yields_to_a_live_chat_and_ends_with_the_mode(reviewing):
    on_search(reviewing, lambda reply: slow(reply, 0.5))
    chat = gather_evidence(reviewing)
    wait_for(lambda: search_calls(reviewing))
    reviewing.model.scripts.insert(
        0, lambda prompt: Reply("Done.", delay=3) if prompt.message == "Think." else None
    )
    reviewing.send(chat, "Think.")
    time.sleep(0.5)
    made = len(search_calls(reviewing))
    time.sleep(1.5)
    assert len(search_calls(reviewing)) == made
    reviewing.save_settings(settings("observe"))
    assert job(reviewing, chat, "cancelled")["engine"] is None
    reviewing.wait(chat)
    time.sleep(0.5)
    assert len(search_calls(reviewing)) == made


def test_a_person_cancels_a_search_and_starts_another_that_respects_a_ban(reviewing):
    on_search(reviewing, lambda reply: slow(reply, 60))
    chat = gather_evidence(reviewing)
    wait_for(lambda: search_calls(reviewing))
    reviewing.command(chat, "work_cancel")
    del reviewing.model.scripts[0]
    reviewing.command(chat, "ban", rule="use_listed_tools")
    reviewing.command(chat, "optimize")
    assert RULE not in job(reviewing, chat, "done")["guidance"]
    assert [each["state"] for each in status(reviewing, chat)["jobs"]] == ["done", "cancelled"]
    offers = reviewing.api("operator_actions", {"context_id": chat})["actions"]
    assert offers["optimize"]["reason_code"] == "candidate_waiting"


def test_a_rule_that_shows_a_tool_that_is_off_is_neither_found_nor_taken_from_a_person(start_host):
    host = start_host(settings=settings())
    if host.kind == "real":
        host.post("plugins", {"action": "toggle_plugin", "plugin_name": "_code_execution", "enabled": False})
    else:
        (host.root / "tools/code_execution_tool.py").unlink()
    chat = gather_evidence(host)
    assert "code_execution_tool" not in job(host, chat, "done")["guidance"]
    host.command(chat, "propose", rules=[{"rule": "use_listed_tools"}])
    refused = job(host, chat, "failed")
    assert (refused["reason_code"], refused["spent"]["calls"]) == ("call_not_taken", 0)


def test_the_build_starts_at_install_can_be_retried_and_ends_with_a_disable_or_uninstall(tmp_path):
    def builders():
        family = psutil.Process(host.process.current.pid).children(recursive=True)
        return [each for each in family if each.is_running()]

    def worker():
        return status(host, chat)["workers"]["state"]

    with Host(StandIn(), plugin=False, environment={"DSPY_RLM_WORKER_VENV": str(tmp_path)}) as host:
        host.install("zip")
        chat = host.new_chat("garden")
        wait_for(lambda: worker() == "building" and builders())
        host.toggle(False)
        wait_for(lambda: worker() == "interrupted" and not builders())
        host.save_settings(settings())
        host.toggle(True)
        wait_for(lambda: worker() == "building" and builders())
        builders()[-1].terminate()
        wait_for(lambda: worker() == "failed")
        host.api("worker_setup", {"context_id": chat})
        wait_for(lambda: worker() == "building" and builders())
        host.uninstall()
        assert (builders(), list(tmp_path.iterdir())) == ([], [])


def test_a_worker_that_is_deleted_while_the_host_runs_is_built_again_for_the_next_search(tmp_path):
    built = Environment(tmp_path)
    built._python.parent.mkdir(parents=True)
    built._python.touch()
    built._mark(Status(state="ready"))
    with Host(StandIn(), settings=settings(), environment={"DSPY_RLM_WORKER_VENV": str(tmp_path)}) as host:
        chat = host.new_chat("garden")
        host.say(chat, "Hello.")
        wait_for(lambda: status(host, chat)["project_counts"]["messages"])
        assert status(host, chat)["workers"]["state"] == "ready"
        built.remove()
        host.command(chat, "optimize")
        wait_for(lambda: status(host, chat)["workers"]["state"] == "building", 10)


def test_autopilot_goes_from_evidence_through_rlm_gepa_replay_and_a_trial_to_activation(agent_zero, tmp_path):
    chosen = settings("autopilot", prompt_optimization={"canary_percentage": 50})
    with Host(agent_zero, settings=chosen, environment={"DSPY_RLM_WORKER_VENV": str(tmp_path)}) as host:
        chat = gather_evidence(host)
        wait_for(lambda: status(host, chat)["workers"]["state"] in ("ready", "failed"), 300)
        done = job(host, chat, "done")
        assert (done["analysis"], done["engine"]) == ("rlm", "gepa"), done
        assert (done["disposition"], done["replay_reason"]) == ("promotion_ready", "replay_improved")
        assert done["spent"]["calls"] == len(search_calls(host))
        assert {each.prompt.model for each in search_calls(host) if not each.prompt.from_agent} == {
            "scripted-utility"
        }
        assert len(list(host.chats_dir.iterdir())) == 1

        for number in range(400):
            if status(host, chat)["guidance"]:
                break
            host.say(host.new_chat("garden") if number % 2 else chat, f"Read my notes again, {number}.")
        now = status(host, chat)
        assert now["guidance"] == done["guidance"]
        assert RULE in now["guidance"]
        steps = [each["reason_code"] for each in reversed(now["recent_activity"])]
        assert steps[1:5] == ["candidate_staged", "canary_started", "passed", "candidate_activated"]
        assert host.api("status", {"context_id": chat})["faults"] == {}
        print(f"Activated after {number} messages. The search spent {done['spent']}.")
