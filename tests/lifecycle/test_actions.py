"""What each of a person's actions does, and what it refuses."""

import sqlite3

import pytest

from rig.world import NO_HARM, decide
from usr.plugins.dspy_rlm.helpers.authority.grants import Holder
from usr.plugins.dspy_rlm.helpers.lifecycle.audit import findings
from usr.plugins.dspy_rlm.helpers.lifecycle.commands import act
from usr.plugins.dspy_rlm.helpers.lifecycle.experiments import next_alpha
from usr.plugins.dspy_rlm.helpers.lifecycle.runner import next_step
from usr.plugins.dspy_rlm.helpers.reasons import Reason, Refusal
from usr.plugins.dspy_rlm.helpers.replay.comparison import Disposition
from usr.plugins.dspy_rlm.helpers.store import database, ledger, trials
from usr.plugins.dspy_rlm.helpers.store.database import writing

TOOLS, CHECK, SCOPE = "use_listed_tools", "check_tool_result", "bound_tool_scope"


def refusal(call, *arguments, **options):
    with pytest.raises(Refusal) as raised:
        call(*arguments, **options)
    return raised.value.reason


def events(world, chat):
    return [event.reason for event in ledger.recent_events(world.db, world.whom(chat)[0], 100)]


def search(world, chat):
    """Give Autopilot a recurring mistake, and let it go as far as it can."""
    world.now += 86_400
    world.say(chat, 12, errs=True)
    world.say(chat, 12)
    steps = world.run()
    world.finish(world.claim())
    return steps + world.run()


@pytest.fixture(autouse=True)
def the_store_verifies_afterwards(world):
    yield
    assert list(findings(world.db)) == []


def test_an_activation_reaches_the_project_and_no_other(world):
    text = world.activate("a1", TOOLS)
    assert text and world.guidance("a2") == {text}
    assert world.guidance("b1") == {""}


def test_nothing_is_activated_without_a_passed_authoritative_trial(world):
    world.stage("a1", TOOLS)
    proposal = world.offer("a1", "canary_start").target
    assert refusal(world.command, "a1", "activate", proposal) is Reason.PASSED_TRIAL_REQUIRED
    alpha = next_alpha(world.install, world.whom("a1")[0])
    world.command("a1", "canary_start", kind="diagnostic")
    assert refusal(world.command, "a1", "activate") is Reason.PASSED_TRIAL_REQUIRED
    assert world.decide("a1", helps=True) == [Reason.WOULD_PASS]
    assert refusal(world.command, "a1", "activate") is Reason.PASSED_TRIAL_REQUIRED
    assert next_alpha(world.install, world.whom("a1")[0]) == alpha
    world.command("a1", "canary_start", proposal)
    assert world.decide("a1", helps=False) == [Reason.HARMFUL]
    assert refusal(world.command, "a1", "activate") is Reason.PASSED_TRIAL_REQUIRED


def test_own_rules_must_survive_replay_too(world):
    world.command("a1", "propose", rules=[{"rule": TOOLS}])
    assert world.offer("a1", "canary_start").refusal is Reason.NO_CANDIDATE
    world.finish(world.claim(), NO_HARM.model_copy(update={"disposition": Disposition.REJECTED}))
    assert world.offer("a1", "canary_start").refusal is Reason.NO_CANDIDATE
    world.stage("a1", TOOLS)  # a person may ask again for what was judged before
    assert world.offer("a1", "canary_start").refusal is None


def test_own_rules_displace_a_search_that_is_under_way(world):
    world.say("a1", 20, errs=True)
    world.command("a1", "optimize")
    under_way = world.claim()
    world.command("a1", "propose", rules=[{"rule": SCOPE}])
    world.finish(under_way)
    assert world.offer("a1", "canary_start").refusal is Reason.NO_CANDIDATE
    world.finish(world.claim())
    world.command("a1", "canary_start")
    assert not any("tool list" in text for text in world.guidance("a1"))


@pytest.mark.parametrize(
    "rules",
    [[], [{"rule": "say something"}], [{"rule": TOOLS, "wording": 99}], [{"rule": TOOLS}] * 2, "text"],
)
def test_only_catalogue_rules_can_be_proposed(world, rules):
    assert refusal(world.command, "a1", "propose", rules=rules) is Reason.SCHEMA_INVALID


def test_a_dismissed_proposal_does_not_come_back(world):
    search(world, "a1")
    first = world.offer("a1", "dismiss").target
    world.command("a1", "dismiss")
    search(world, "a1")
    proposals = [
        world.db.execute("SELECT body ->> '$.candidate' FROM records WHERE ref = ?", [ref]).fetchone()
        for ref in (first, world.offer("a1", "dismiss").target)
    ]
    assert None not in proposals and proposals[0] != proposals[1]


def test_a_pass_must_hold_under_thresholds_that_were_tightened_since(world):
    world.stage("a1", TOOLS)
    world.command("a1", "canary_start")
    world.decide("a1", helps=True)
    signed = world.sign("a1", "activate")
    stricter = world.settings.prompt_optimization.model_copy(update={"canary_min_observations": 500})
    world.settings = world.settings.model_copy(update={"prompt_optimization": stricter})
    assert refusal(world.submit, signed) is Reason.THRESHOLDS_TIGHTENED
    assert world.run() == [Reason.RETRIAL_NEEDED]
    assert world.offer("a1", "canary_start").refusal is None


def test_rollback_steps_back_one_activation_at_a_time(world):
    first = world.activate("a1", TOOLS)
    old = world.pool("a1").activation
    world.activate("a1", TOOLS, CHECK)
    assert refusal(world.command, "a1", "rollback", old) is Reason.ANCESTRY_MISMATCH
    world.command("a1", "rollback")
    assert world.guidance("a2") == {first}
    world.command("a2", "rollback")
    assert world.guidance("a1") == {""}
    assert refusal(world.command, "a1", "rollback", old) is Reason.NOTHING_ACTIVE


def test_one_chat_can_be_rolled_back_and_is_then_left_alone(world):
    first = world.activate("a1", TOOLS)
    world.command("a2", "rollback_chat")
    assert (world.guidance("a1"), world.guidance("a2")) == ({first}, {""})
    second = world.activate("a1", CHECK)
    assert world.guidance("a2") == {""}
    world.command("a2", "unpin")
    assert world.guidance("a2") == {second}


def test_a_chat_can_be_pinned_only_to_what_is_proven(world):
    world.stage("a1", TOOLS)
    world.command("a1", "canary_start")
    (on_trial,) = {each.profile for each in world.say("a1", 200) if each.guidance}
    assert refusal(world.command, "a2", "pin", profile=on_trial) is Reason.PASSED_TRIAL_REQUIRED
    world.command("a2", "pin")
    assert not any(each.exposure for each in world.say("a2", 20))


def test_a_monitor_only_requests_the_rollback_and_a_pinned_chat_is_told(world):
    text = world.activate("a1", TOOLS)
    world.command("a2", "pin")
    world.command("a1", "requalification_start")
    decide(world.db, False, world.pool("a1").ref)
    assert world.command("a1", "requalification_conclude") is Reason.HARMFUL
    assert world.pool("a1").activation
    assert world.run() == [Reason.ROLLED_BACK]
    assert (world.guidance("a1"), world.guidance("a2")) == ({""}, {text})
    assert Reason.PINNED_RULE_FAILED in events(world, "a2")
    world.command("a2", "rollback_chat")
    assert world.guidance("a2") == {""}


def test_a_ban_removes_the_rule_everywhere_in_its_project(world):
    first = world.activate("a1", TOOLS)
    other = world.activate("b1", CHECK)
    world.activate("a1", TOOLS, CHECK)
    world.command("a2", "pin")
    world.stage("a1", CHECK, SCOPE)
    world.command("a1", "canary_start")
    world.command("a1", "ban", rule=CHECK)
    assert world.guidance("a1") == world.guidance("a2") == {first}
    assert world.guidance("b1") == {other}
    assert refusal(world.stage, "a1", CHECK) is Reason.RULE_BANNED
    world.command("a1", "unban", rule=CHECK)
    world.stage("a1", CHECK)


def test_neither_a_holdout_nor_a_rollback_brings_a_banned_rule_back(world):
    world.activate("a1", TOOLS)
    second = world.activate("a1", CHECK)
    world.command("a1", "requalification_start")
    world.command("a1", "ban", rule=TOOLS)
    assert world.guidance("a1") == {second}
    world.command("a1", "requalification_start")
    assert world.guidance("a1") == {second, ""}
    world.command("a1", "rollback")
    assert world.guidance("a1") == {""}


def test_a_search_does_not_propose_a_banned_rule_even_one_banned_while_it_ran(world):
    world.say("a1", 20, errs=True)
    world.command("a1", "optimize")
    under_way = world.claim()
    world.command("a1", "ban", rule=TOOLS)
    world.finish(under_way)
    assert world.offer("a1", "canary_start").refusal is Reason.NO_CANDIDATE
    world.command("a1", "optimize")
    world.finish(world.claim())
    assert world.offer("a1", "canary_start").refusal is None


def test_a_thumbs_down_counts_once_in_its_trial(world):
    world.stage("a1", TOOLS)
    world.command("a1", "canary_start")
    trial = world.offer("a1", "canary_stop").target
    while not world.say("a1")[0].guidance:
        pass
    before, vote = trials.tally(world.db, trial), {"log_id": world.last_log_id, "vote": "down"}
    assert refusal(world.command, "a2", "feedback_submit", **vote) is Reason.REPLY_UNKNOWN
    world.command("a1", "feedback_submit", **vote)
    after = trials.tally(world.db, trial)
    assert after.thumbs_down.estimate > before.thumbs_down.estimate
    assert refusal(world.command, "a1", "feedback_submit", **vote) is Reason.ALREADY_VOTED
    assert trials.tally(world.db, trial) == after
    world.say("a1")
    after = trials.tally(world.db, trial)
    world.command("a1", "feedback_submit", log_id=world.last_log_id, vote="up")
    assert trials.tally(world.db, trial) == after


def test_erasing_leaves_no_trace_of_the_messages_but_keeps_the_guidance(world):
    text = world.activate("a1", TOOLS)
    world.say("a1", errs=True)
    message = world.last_log_id.encode()
    world.command("a1", "feedback_submit", log_id=world.last_log_id, vote="up")
    assert message in world.state.store.read_bytes()
    world.command("a1", "evidence_erase")
    assert message not in world.state.store.read_bytes()
    for table in ("messages", "daily_messages"):
        assert world.db.execute(f"SELECT project FROM {table}").fetchall() == [(world.whom("b1")[0],)]
    assert world.guidance("a1") == {text}


def test_safety_bypass_removes_what_autopilot_shipped_and_lifting_restores_nothing(world):
    world.configure("autopilot")
    assert Reason.TRIAL_STARTED in search(world, "a1")
    assert Reason.ACTIVATED in world.decide("a1", helps=True)
    world.command("a2", "pin")
    bypass = world.sign("a1", "safety_bypass")
    world.submit(bypass)
    assert search(world, "a1") == []
    assert world.guidance("a1") == world.guidance("a2") == {""}
    assert refusal(world.command, "a1", "optimize") is Reason.BYPASS_ACTIVE
    world.command("a1", "safety_bypass_lift")
    assert world.submit(bypass).replayed and not world.state.bypassed()
    assert world.guidance("a1") == world.guidance("a2") == {""}


def test_safety_bypass_holds_while_the_store_is_locked(world, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0)
    world.activate("a1", TOOLS)
    world.command("a2", "pin")
    signed, other = world.sign("a1", "safety_bypass"), world.sign("a1", "rollback")
    lock = sqlite3.connect(world.state.store, isolation_level=None)
    lock.execute("BEGIN EXCLUSIVE")
    assert refusal(world.submit, other) is Reason.COMMAND_UNAVAILABLE
    assert world.submit(signed).receipt is None
    lock.close()
    assert world.guidance("a1") == {""}
    world.command("a1", "safety_bypass_lift")  # before the runner has seen the marker
    assert world.guidance("a1") == world.guidance("a2") == {""}


def test_lifting_one_project_leaves_the_others_bypassed(world):
    world.state.set_bypass("all", True)
    world.command("a1", "safety_bypass_lift")
    assert [world.install.is_bypassed(world.whom(chat)[0]) for chat in ("a1", "b1")] == [False, True]


@pytest.mark.parametrize("mode", ["observe", "review"])
def test_only_autopilot_holds_automatic_authority(world, mode):
    world.stage("a1", TOOLS)
    pool, target = world.pool("a1"), world.offer("a1", "canary_start").target
    world.command("a1", "calibration_approve")
    world.configure(mode)
    assert world.run() == []
    with writing(world.db):
        arguments = Holder.AUTOPILOT, "canary_start", pool.project, pool.ref, pool.revision, target
        assert refusal(act, world.install, *arguments) is Reason.AUTHORITY_DENIED


def test_a_withdrawn_calibration_stops_autopilot_and_stays_withdrawn(world):
    world.configure("autopilot")
    assert Reason.CALIBRATION_APPROVED in search(world, "a1")
    world.command("a1", "calibration_withdraw")
    assert world.guidance("a1") == {""}
    for mode, risk in (("review", "balanced"), ("autopilot", "balanced"), ("autopilot", "safe")):
        world.configure(mode, risk_profile=risk)
        world.restart()
        world.run()
        assert events(world, "a1")[0] is Reason.CALIBRATION_WITHDRAWAL
    assert next_step(world.install, world.pool("a1")) is Reason.CALIBRATION_WITHDRAWN
    world.command("a1", "calibration_approve")
    assert world.run() == [Reason.TRIAL_STARTED]


def test_automatic_rollback_outlives_a_withdrawal(world):
    world.configure("autopilot")
    search(world, "a1")
    world.decide("a1", helps=True)
    world.command("a1", "calibration_withdraw")
    assert Reason.ROLLED_BACK in world.decide("a1", helps=False)


def test_an_approval_under_another_key_is_no_approval(world):
    world.command("a1", "calibration_approve")
    world.stage("a1", TOOLS)
    world.configure("autopilot")
    world.state.issuer_key.write_bytes(b"k" * 32)
    assert next_step(world.install, world.pool("a1")) is Reason.CALIBRATION_UNVERIFIED
