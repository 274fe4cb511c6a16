"""From a recurring mistake to a rule and back, with no human step."""

import pytest

from rig import recorded
from rig.host import Host, wait_for
from rig.model.prompt import call, native
from rig.model.scripts import RULE, play
from rig.traffic import Traffic, settings

EXPOSURES = "SELECT count(*) FROM exposures WHERE scored"
KEY = "DSPY_RLM_CANARY_ASSIGNMENT_KEY"


def system_prompt(host, project):
    host.say(host.new_chat(project), play())
    return host.exchanges()[-1].prompt.system


def trial_size(traffic):
    trial = traffic.status()["trial"]
    return trial["treated"]["messages"] + trial["control"]["messages"]


def test_a_rule_is_activated_and_later_rolled_back(start_host):
    host = start_host(settings=settings("autopilot"))
    stock = system_prompt(host, "alpha")
    silent, traffic, other = host.new_chat("alpha"), Traffic(host, "alpha"), Traffic(host, "beta")
    traffic.until_event("canary_started")
    traffic.until(lambda: trial_size(traffic) >= 15)

    trial, counted = traffic.status()["trial"]["trial_ref"], trial_size(traffic)
    host.restart(kill=True)
    assert (traffic.status()["trial"]["trial_ref"], trial_size(traffic)) == (trial, counted)
    traffic.new_chat()
    traffic.send()
    traffic.settle()
    assert trial_size(traffic) == recorded.rows(host, EXPOSURES)[0][0] == counted + 1
    assert not any(other.send().ruled for _ in range(3))

    traffic.until_event("candidate_activated")
    guidance = traffic.status()["guidance"]
    assert RULE in guidance
    assert all(system_prompt(host, "alpha") == f"{stock}\n\n{guidance}" for _ in range(3))
    assert host.api("status", {"context_id": silent})["activation_scope"]["scope_revision"] == 1
    assert not any(other.send().ruled for _ in range(3))

    host.save_settings(settings("observe"))
    assert system_prompt(host, "alpha") == stock
    host.save_settings(settings("review"))
    assert RULE in system_prompt(host, "alpha")
    host.toggle(False)
    assert system_prompt(host, "alpha") == stock
    host.toggle(True)
    host.save_settings(settings("autopilot"))

    traffic.until_event("predecessor_restored", drift=True)
    assert system_prompt(host, "alpha") == stock
    assert host.api("status", {"context_id": silent})["activation_scope"]["scope_revision"] == 2
    assert host.api("status", {"context_id": traffic.chat})["faults"] == {}


def test_the_rig_repeats_a_trial_message_for_message(start_host):
    def trial():
        traffic = Traffic(start_host(settings=settings("autopilot")))
        return traffic.until(lambda: len(traffic.sent) >= 25)

    assert (first := trial()) == trial()
    assert {sent.ruled for sent in first[15:]} == {True, False}


def test_leaving_autopilot_ends_its_trial_by_the_next_message(start_host):
    host = start_host(settings=settings("autopilot") | {"prompt_optimization": {"canary_percentage": 99}})
    traffic = Traffic(host)
    traffic.until_event("canary_started")
    assert any(traffic.send().ruled for _ in range(3))
    host.save_settings(settings("review"))
    assert not any(traffic.send().ruled for _ in range(5))
    traffic.settle()
    assert traffic.status()["cycle_state"] == "awaiting_review"


def test_the_provider_is_sent_each_message_its_own_arm(agent_zero):
    """In Responses mode a plain answer leaves the system prompt with the provider."""
    half = settings("autopilot") | {"prompt_optimization": {"canary_percentage": 50}}
    with Host(agent_zero, settings=half, api_mode="responses") as host:
        if not (host.root / "helpers/responses_tools.py").exists():
            pytest.skip("this Agent Zero has no Responses mode")
        Traffic(host).until_event("canary_started")
        chat, first = host.new_chat("demo"), len(host.exchanges())
        for number in range(12):
            host.say(chat, play(native("text_editor", action="read", path="notes.txt"), f"Answer {number}."))
        recorded.messages(host, chat, 12)
        arms = "SELECT treated FROM exposures JOIN messages ON ref = message WHERE chat = ? ORDER BY seq"
        treated = [bool(arm) for (arm,) in recorded.rows(host, arms, chat)]
        ruled = [each.prompt.system.count(RULE) for each in host.exchanges()[first:]]
        assert ruled == [arm for arm in treated for _ in range(2)]


def test_a_new_model_has_to_earn_the_rule_again(start_host):
    host = start_host(settings=settings("autopilot"))
    traffic = Traffic(host)
    traffic.until_event("candidate_activated")
    host.switch_model("another")
    traffic.send()  # the first reply shows that the model has changed
    assert not any(traffic.send().ruled for _ in range(8))
    traffic.until_event("requalification_started")
    traffic.until(lambda: traffic.status()["guidance"])
    assert RULE in system_prompt(host, "demo")


def test_a_trial_runs_only_under_its_own_assignment_key(start_host):
    nearly_all = settings("autopilot") | {"prompt_optimization": {"canary_percentage": 99}}
    host = start_host(settings=nearly_all, environment={KEY: "the first key"})
    traffic = Traffic(host)
    traffic.until_event("canary_started")
    assert not (host.state_dir / "authority/assignment.key").exists()
    counted = trial_size(traffic)
    for key, exposed in (("another key", 0), ("the first key", 5)):
        host.process.environment[KEY] = key
        host.restart()
        traffic.new_chat()
        for _ in range(5):  # a client that sends one message id again and again still gets five draws
            host.post("message", {"context": traffic.chat, "text": play(), "message_id": "chosen"})
        recorded.messages(host, traffic.chat, 5)
        assert trial_size(traffic) == counted + exposed
        assert any(RULE in each.prompt.system for each in host.exchanges()[-5:]) == bool(exposed)


def test_safety_bypass_reaches_a_message_that_is_running(start_host):
    host = start_host(settings=settings("autopilot") | {"prompt_optimization": {"canary_percentage": 99}})
    Traffic(host).until_event("canary_started")
    marker = host.state_dir / "safety-bypass" / "all"
    host.add_tool(
        "bypasses",
        f"""
        import asyncio, pathlib
        if self.agent.loop_data.system[-1].startswith("## Working rules"):
            pathlib.Path({str(marker.parent)!r}).mkdir(exist_ok=True)
            pathlib.Path({str(marker)!r}).touch()
            await asyncio.sleep(2)
        return Response("Done.", False)
        """,
    )
    wait_for(lambda: host.say(host.new_chat("demo"), play(call("bypasses", a=1))) and marker.exists())
    assert [RULE in each.prompt.system for each in host.exchanges()[-2:]] == [True, False]
