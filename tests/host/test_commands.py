"""Commands through the host's own web server."""

import base64
import copy
import json
import re
import sqlite3
from contextlib import closing

import httpx
import pytest

from checkout import ROOT
from rig import recorded
from rig.host import Host, HostError, wait_for
from rig.model.scripts import RULE, play
from rig.traffic import settings
from rig.world import decide
from usr.plugins.dspy_rlm.helpers.lifecycle.actions import ACTIONS, PERSON
from usr.plugins.dspy_rlm.helpers.store.database import open_writer
from usr.plugins.dspy_rlm.helpers.store.state import State

TOOLS = [{"rule": "use_listed_tools"}]
DECISIONS = ("records", "receipts", "scopes", "slots", "bans")


@pytest.fixture(scope="module")
def shared(install):
    with Host(install, settings=settings("review")) as running:
        yield running


@pytest.fixture
def host(shared):
    yield shared
    shared.save_settings(settings("review"))
    shared.advance_clock(86_400)  # a new day's budget


@pytest.fixture
def chat(host, request):
    return open_chat(host, re.sub(r"\W", "_", request.node.name))


def open_chat(host, project):
    chat = host.new_chat(project)
    host.say(chat, play())
    recorded.messages(host, chat)
    return chat


def post(host, route, body):
    reply = host.http.post(f"/api/plugins/dspy_rlm/{route}", json=body)
    return reply.status_code, reply.json()


def outcome(host, body, route="operator_command"):
    status, reply = post(host, route, body)
    return status, reply["reason_codes"][-1]


def button(host, chat, action):
    return host.api("operator_actions", {"context_id": chat})["actions"][action]


def is_guided(host, chat):
    host.say(chat, play())
    return RULE in host.exchanges()[-1].prompt.system


def decisions(host):
    tables = [recorded.rows(host, f"SELECT * FROM {table}") for table in DECISIONS]
    return tables, State(host.state_dir).bypassed()


def stage(host, chat):
    host.command(chat, "propose", rules=TOOLS)
    wait_for(lambda: button(host, chat, "canary_start")["allowed"])


def pass_trial(host, chat):
    host.command(chat, "canary_start")
    ((pool,),) = recorded.rows(host, "SELECT pool FROM scopes WHERE chat = ?", chat)
    with closing(open_writer(State(host.state_dir))) as db:
        decide(db, True, pool)
    wait_for(lambda: button(host, chat, "activate")["allowed"])


def activate(host, chat):
    stage(host, chat)
    pass_trial(host, chat)
    host.command(chat, "activate")
    host.command(chat, "monitor_conclude")
    assert is_guided(host, chat)


def last_reply_id(host, chat):
    context = f"__import__('agent').AgentContext.get({chat!r})"
    if host.kind == "real":  # as its page gets it
        return host.run(f"[item.id for item in {context}.log.logs if item.type == 'response'][-1]")
    return host.run(f"{context}.agent0.loop_data.params_temporary['log_item_generating'].id")


def test_the_worked_example_runs(host, chat):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.DOTALL)
    exec(example, {"http": host.http, "chat": chat})
    assert host.api("status", {"context_id": chat})["activation_scope"]["pinned"]


def test_each_action_succeeds_and_holds_for_the_next_message(host, chat):
    taken, earlier = set(), len(host.notifications())

    def take(action, expected, on=chat, **options):
        reply = host.command(on, action, **options)
        assert reply["accepted"] and reply["receipt_ref"] and reply["reason_codes"] == [expected]
        taken.add(action)

    take("genesis", "genesis_created", on=host.new_chat("untouched"))
    take("feedback_submit", "feedback_recorded", log_id=last_reply_id(host, chat), vote="down")
    take("propose", "replay_enqueued", rules=[{"rule": "check_tool_result"}])
    wait_for(lambda: button(host, chat, "dismiss")["allowed"])
    take("dismiss", "candidate_dismissed")
    stage(host, chat)
    take("canary_start", "canary_started", kind="diagnostic")
    take("canary_stop", "canary_stopped")
    stage(host, chat)
    pass_trial(host, chat)
    assert not is_guided(host, chat)
    take("activate", "candidate_activated")
    take("monitor_conclude", "retained")
    assert is_guided(host, chat)
    take("requalification_start", "monitor_started")
    take("requalification_conclude", "retained")
    take("rollback_chat", "chat_predecessor_restored")
    assert not is_guided(host, chat)
    take("unpin", "profile_unpinned")
    assert is_guided(host, chat)
    take("rollback", "predecessor_restored")
    assert not is_guided(host, chat)
    take("pin", "profile_pinned")
    take("ban", "rule_banned", rule="use_listed_tools")
    take("unban", "rule_unbanned", rule="use_listed_tools")
    take("calibration_approve", "calibration_approved")
    take("calibration_withdraw", "calibration_approval_withdrawn")
    take("safety_bypass", "safety_bypass_applied")
    take("safety_bypass_lift", "safety_bypass_lifted")
    take("evidence_erase", "evidence_erased")
    assert recorded.steps(host, chat) == []
    host.save_settings(settings("review") | {"optimization": {"max_daily_calls": 1}})  # so the job waits
    take("optimize", "work_enqueued")
    take("work_cancel", "work_cancelled")
    rows = "id,instruction,reference,split\n1,Bake.,cake,train\n2,Brew.,tea,val\n3,Stir.,soup,test"
    file = {"name": "tasks.csv", "base64": base64.b64encode(rows.encode()).decode()}
    upload = host.api("tasks_upload", {"context_id": chat, "file": file})["handle"]
    take("fixture_draft", "fixture_drafted", target=upload)
    take("fixture_review", "fixture_reviewed", target=upload)
    take("fixture_admit", "fixture_admitted", target=upload)
    take("train", "training_enqueued")
    take("work_cancel", "work_cancelled")
    take("fixture_withdraw", "fixture_withdrawn", target=upload)
    for action, expected in (("patch_discard", "patch_discarded"), ("patch_approve", "patch_approved")):
        draft = host.api("patch_draft", {"context_id": chat, "patch": {"text": "Be brief."}})
        take(action, expected, target=draft["patch"])

    assert taken == {name for name, action in ACTIONS.items() if PERSON in action.holders}
    told = [each["message"] for each in host.notifications()[earlier:]]
    assert [("activated" in each, "rolled back" in each) for each in told] == [(1, 0), (0, 1), (0, 1)]
    assert recorded.cli(host, "verify")["state"] == "verified"
    assert host.api("status", {"context_id": chat})["faults"] == {}


def altered(body, path, value):
    body = inner = copy.deepcopy(body)
    *parents, last = path.split(".")
    for name in parents:
        inner = inner[name]
    inner[last] = value(inner[last]) if callable(value) else value
    return body


def test_each_binding_of_a_grant_altered_alone_is_refused_with_nothing_changed(host, chat):
    sibling = open_chat(host, host.run(f"__import__('agent').AgentContext.get({chat!r}).get_data('project')"))
    body, other = host.sign(host.order(chat, "ban", rule="use_listed_tools")), "0" * 32
    grant = "authority_envelope.payload"
    changes = {
        "target_ref": other,
        "command.action": "unban",
        "command.expected_revision": 7,
        "command.idempotency_key": "another",
        "command.options.rule": "check_tool_result",
        "authority_envelope.key_epoch": other,
        "authority_envelope.signature": lambda given: given[::-1],
        f"{grant}.holder": "autopilot",
        f"{grant}.operator": other,
        f"{grant}.issued_at": lambda given: given - 1,
        f"{grant}.expires_at": lambda given: given + 1,
        f"{grant}.command.action": "unban",
        f"{grant}.command.revision": 7,
        **{f"{grant}.command.{name}": other for name in ("project", "subject", "target", "options")},
        f"{grant}.command.idempotency_key": other,
    }
    before = decisions(host)
    for path, value in changes.items():
        assert outcome(host, altered(body, path, value)) == (422, "operator_authority_denied"), path
    for path, value in {"context_id": sibling, f"{grant}.session_nonce": other}.items():
        assert outcome(host, altered(body, path, value)) == (422, "authority_challenge_required"), path
    assert outcome(host, altered(body, "authority_envelope.algorithm", "none")) == (400, "schema_invalid")
    with httpx.Client(base_url=host.url, trust_env=False) as second:
        second.post("/login", data=host.login)
        second.headers["X-CSRF-Token"] = second.get("/api/csrf_token").json()["token"]
        reply = second.post("/api/plugins/dspy_rlm/operator_command", json=body).json()
    assert reply["reason_code"] == "authority_challenge_required"
    for seconds in (-600, 1200):  # before it was issued, and after it expired
        host.advance_clock(seconds)
        assert outcome(host, body) == (422, "operator_authority_denied")
    host.advance_clock(-600)
    assert decisions(host) == before
    assert outcome(host, body) == (200, "rule_banned")


def test_a_grant_does_not_follow_its_chat_into_another_project(host, chat):
    body = host.sign(host.order(chat, "evidence_erase"))
    host.new_chat("elsewhere")
    host.post("projects", {"action": "activate", "context_id": chat, "name": "elsewhere"})
    assert outcome(host, body) == (422, "operator_authority_denied")


def test_a_repeat_gets_the_same_receipt_and_a_stale_page_a_conflict(host, chat):
    order, stale = host.order(chat, "ban", rule="limit_output"), host.order(chat, "evidence_erase")
    first = host.api("operator_command", host.sign(order))
    before = decisions(host)
    again = host.api("operator_command", host.sign(order))
    assert (again["receipt_ref"], again["reason_codes"][-1]) == (first["receipt_ref"], "exact_replay")
    reused = altered(order, "command.options.rule", "keep_shell_alive")
    assert outcome(host, host.sign(reused)) == (409, "idempotency_conflict")
    assert outcome(host, host.sign(stale)) == (409, "scope_revision_conflict")
    assert decisions(host) == before


def test_grants_can_be_restricted_to_the_command_line_and_revoked_there(host, chat):
    host.save_settings(settings("review", dashboard_grants=False))
    assert button(host, chat, "pin")["reason_code"] == "cli_grant_required"
    with pytest.raises(HostError, match="cli_grant_required"):
        host.command(chat, "pin")
    nonce = host.api("authority_challenge", {"context_id": chat})["session_nonce"]
    flags = "--context", chat, "--action", "pin", "--session-nonce", nonce
    flags += "--authority-expires-at", "2999-01-01T00:00:00Z"  # the host's clock has been moved ahead
    revoked, kept = recorded.cli(host, "grant-issue", *flags), recorded.cli(host, "grant-issue", *flags)
    assert (
        recorded.cli(host, "grant-revoke", "--authority-ref", revoked["authority_ref"])["state"] == "revoked"
    )
    assert outcome(host, revoked["request"]) == (422, "operator_authority_denied")
    assert outcome(host, kept["request"]) == (200, "profile_pinned")
    assert host.command(chat, "safety_bypass")["accepted"]


@pytest.mark.parametrize("broken", ["store locked", "settings invalid", "plugin off", "key unusable"])
def test_safety_bypass_works_whatever_else_is_broken(host, chat, broken):
    activate(host, chat)
    state = State(host.state_dir)
    key, lock = state.issuer_key.read_bytes(), sqlite3.connect(state.store, isolation_level=None)
    order = host.order(chat, "safety_bypass")
    if broken == "store locked":
        lock.execute("BEGIN IMMEDIATE")
    elif broken == "settings invalid":
        (host.plugin_dir / "config.json").write_text("{")
    elif broken == "plugin off":
        host.toggle(False)
    else:
        state.issuer_key.write_bytes(b"")
    try:
        assert host.api("operator_command", host.sign(order))["action_state"] == "safety_bypass_applied"
        assert not is_guided(host, chat)
    finally:
        lock.close()
        state.issuer_key.write_bytes(key)
        host.toggle(True)
        host.save_settings(settings("review"))
    assert not is_guided(host, chat)
    assert recorded.cli(host, "safety-bypass", "--lift")["state"] == "safety_bypass_lifted"
    assert button(host, chat, "rollback")["reason_code"] == "nothing_active"


def test_the_command_line_reaches_a_running_host(host, chat):
    activate(host, chat)
    told = len(host.notifications())
    assert recorded.cli(host, "rollback", "--context", chat)["state"] == "predecessor_restored"
    wait_for(lambda: len(host.notifications()) > told)
    activate(host, chat)
    assert recorded.cli(host, "safety-bypass", "--context", chat)["covers"] == "project"
    assert not is_guided(host, chat)


def test_a_command_needs_the_login_the_header_and_post(host, chat):
    body, path = host.sign(host.order(chat, "pin")), "/api/plugins/dspy_rlm/operator_command"
    host.http.post(path, json={})  # from now on the host no longer checks the method
    before = decisions(host)
    assert host.http.request("GET", path, json=body).status_code == 405
    assert httpx.post(host.url + path, json=body, trust_env=False).status_code in (302, 403)
    runtime = host.http.get("/api/csrf_token").json().get("runtime_id")
    cookies = dict(host.http.cookies) | {f"csrf_token_{runtime}": host.http.headers["X-CSRF-Token"]}
    with httpx.Client(cookies=cookies, trust_env=False) as cookie_only:
        assert cookie_only.post(host.url + path, json=body).status_code == (
            400 if host.kind == "real" else 403
        )
    assert outcome(host, host.order(chat, "pin"), "authority_grant") == (422, "authority_challenge_required")
    assert decisions(host) == before


def test_bad_requests_get_a_reason_and_no_traceback(host, chat):
    order = host.sign(host.order(chat, "pin"))
    cases = [
        (b"", 400),
        (b"\xff\xfe{", 400),
        (b"[]", 400),
        (b'{"context_id": "\\ud800"}', 400),
        (b" " * 70_000, 413),
        (b'{"a":' * 5000 + b"1" + b"}" * 5000, 400),
        (order | {"context_id": "nobody"}, 404),
        (altered(order, "command.action", "adopt"), 400),
        (altered(order, "command.expected_revision", "0"), 400),
        (altered(order, "command.expected_revision", 10**30), 400),
        (altered(order, "command.options", {"profile": ["x"]}), 400),
        (altered(order, "authority_envelope.signature", "é"), 422),
        (altered(order, "authority_envelope.payload.expires_at", float("inf")), 400),
        (altered(order, "authority_envelope", None), 400),
    ]
    for body, status in cases:
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        reply = host.http.post("/api/plugins/dspy_rlm/operator_command", content=content)
        assert (reply.status_code, reply.json()["accepted"]) == (status, False), content[:200]
        assert "Traceback" not in reply.text


def test_the_retired_routes_answer_410(host):
    for route in ("optimize", "promote", "rollback"):
        assert outcome(host, {}, route) == (410, "signed_v3_operator_command_required")
    for route in ("candidates_list", "prompt_optimization_meta"):
        assert outcome(host, {}, route) == (410, "v3_operator_projection_required")
