"""The command line, with no host."""

import json
import shlex
import sqlite3
import stat
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import pytest

from checkout import ROOT
from usr.plugins.dspy_rlm.helpers.cli.main import SUBCOMMANDS, main
from usr.plugins.dspy_rlm.helpers.store import facts
from usr.plugins.dspy_rlm.helpers.store.state import State

STORE = """--store /a0/usr/plugins/dspy_rlm/state/dspy_rlm_v3.sqlite
    --manifest /a0/usr/plugins/dspy_rlm/state/store-authority-manifest.json"""
READINESS = f"readiness-inspect {STORE} --context one"
PROJECT_READINESS = f"project-readiness-inspect {STORE} --chats-dir /a0/usr/chats --project alpha"
PROJECT_GENESIS = f"""project-genesis {STORE} --chats-dir /a0/usr/chats --project alpha
    --secret /a0/usr/plugins/dspy_rlm/state/authority/issuer-root.secret
    --profile /a0/usr/plugins/dspy_rlm/state/authority/issuer-profile.json
    --opaque-key /a0/usr/plugins/dspy_rlm/state/authority/opaque-reference.key
    --opaque-key-epoch epoch-1 --grant-dir /a0/usr/plugins/dspy_rlm/state/authority/project-grants
    --subject operator:ada --idempotency-prefix set-up --session-nonce-prefix nonce
    --authority-expires-at 2030-01-01T00:10:00Z --now 2030-01-01T00:00:00Z
    --confirm BOOTSTRAP_PROJECT_GENESIS"""
# Each process signs its share of the commands, and all begin together when their input closes.
RACER = """
import sys
import checkout
from usr.plugins.dspy_rlm.helpers.cli.main import main
print("ready", flush=True)
sys.stdin.read()
for _ in range(10):
    main(sys.argv[1:])
"""


@pytest.fixture
def cli(tmp_path, capsys):
    def run(line):
        words = shlex.split(line.replace("/a0", str(tmp_path)))
        located = "--store" in words or "--state" in words
        code = main(words if located else [*words, "--state", str(tmp_path / "usr/plugins/dspy_rlm/state")])
        out, error = capsys.readouterr()
        reply = json.loads(error if code else out)
        assert (code, reply["ok"]) in ((0, True), (1, False))
        return reply

    return run


@pytest.fixture
def saved(tmp_path):
    """A plugin that has never run, beside three saved chats."""
    for chat, project in (("one", "alpha"), ("two", "alpha"), ("three", "beta")):
        (folder := tmp_path / "usr/chats" / chat).mkdir(parents=True)
        (folder / "chat.json").write_text(json.dumps({"id": chat, "data": {"project": project}}))
    (tmp_path / "usr/plugins/dspy_rlm").mkdir(parents=True)
    return State(tmp_path / "usr/plugins/dspy_rlm/state")


def problems(reply):
    return {each["name"] for each in reply["checks"] if not each["ok"]} - {"signals", "worker"}


def test_the_recovery_lines_work_with_every_flag_spelt_out(cli, saved):
    assert cli(READINESS)["state"] == "safe_store_missing"
    assert cli(PROJECT_GENESIS)["reason_code"] == "safe_store_missing"
    assert not saved.folder.exists()
    assert cli("genesis --context one --create-store")["scope_revision"] == 0
    assert cli(PROJECT_READINESS)["missing_context_refs"] == ["two"]
    done = cli(PROJECT_GENESIS)
    assert (done["initialized_context_refs"], done["already_ready_count"]) == (["two"], 1)
    assert cli(PROJECT_GENESIS)["already_ready_count"] == 2
    assert cli(READINESS)["state"] == cli(PROJECT_READINESS)["state"] == "ready"
    assert cli("readiness-inspect --context three")["state"] == "activation_scope_missing"
    assert len(list(saved.grants.iterdir())) == 2
    assert not any(b"operator:ada" in path.read_bytes() for path in (saved.store, *saved.grants.iterdir()))
    assert cli("verify")["receipts"] == 2
    for path in (saved.folder / "authority").rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("BOOTSTRAP_PROJECT_GENESIS", "yes", "--confirm"),
        ("2030-01-01T00:10:00Z", "2029-01-01T00:00:00Z", "--authority-expires-at"),
        ("2030-01-01T00:00:00Z", "today", "--now"),
        ("authority/issuer-root.secret", "elsewhere.secret", "--secret"),
        ("--chats-dir /a0/usr/chats", "--chats-dir usr/chats", "absolute"),
        ("epoch-1", "0" * 32, "--opaque-key-epoch"),
        ("plugins/dspy_rlm/state/authority/project-grants", "chats", "--grant-dir"),
        ("--project alpha", "--project alhpa", "No saved chat"),
    ],
)
def test_a_bad_flag_is_named_and_sets_nothing_up(cli, saved, old, new, named):
    cli("genesis --context three --create-store")
    assert named in cli(PROJECT_GENESIS.replace(old, new))["message"]
    assert cli(PROJECT_READINESS)["ready_count"] == 0


def test_bootstrapping_needs_its_word_and_never_replaces_a_key(cli, saved):
    for name, word in (("issuer", "LOCAL_AUTHORITY"), ("opaque-key", "OPAQUE_REFERENCE_KEY")):
        assert not cli(f"{name}-bootstrap")["ok"]
        first = cli(f"{name}-bootstrap --confirm BOOTSTRAP_{word}")
        assert first["key_epoch"] and cli(f"{name}-bootstrap --confirm BOOTSTRAP_{word}") == first


def test_a_grant_is_in_one_of_four_states(cli, world):
    issue = f"grant-issue --context a1 --action pin --session-nonce {'0' * 32}"
    issued = [cli(f"{issue} {when}") for when in ("", "--now 2001-01-01", "--now 2999-01-01", "")]
    cli(f"grant-revoke --authority-ref {issued[-1]['authority_ref']}")
    states = [cli(f"grant-inspect --authority-ref {each['authority_ref']}")["state"] for each in issued]
    assert states == ["active", "expired", "not_yet_valid", "revoked"]
    assert cli(f"grant-inspect --authority-ref {'0' * 32}")["reason_code"] == "grant_unknown"
    assert cli("grant-revoke --authority-ref ../x")["reason_code"] == "schema_invalid"


def test_commands_obey_the_saved_settings(cli, world):
    world.stage("a1", "use_listed_tools")
    world.configure("observe")
    assert cli("actions-inspect --project a")["actions"]["canary_start"]["reason_code"] == "observe_mode"
    assert cli("command --project a --action canary_start")["reason_code"] == "observe_mode"
    world.configure("review")
    started = cli("""command --project a --action canary_start --options '{"kind": "diagnostic"}'""")
    assert started["state"] == "canary_started"
    assert "--context" in cli("command --project a --action genesis")["message"]


def test_a_revision_without_its_target_is_told_so(cli, world):
    world.stage("a1", "use_listed_tools")
    start = f"command --project a --action canary_start --revision {world.pool('a1').revision}"
    assert "needs --target too" in cli(start)["message"]
    assert cli(f"{start} --target {'0' * 32}")["reason_code"] == "candidate_stale"
    assert cli(f"{start} --target {world.offer('a1', 'canary_start').target}")["state"] == "canary_started"


def test_calibration_can_be_approved_and_withdrawn(cli, world):
    steps = [cli(f"calibration-{step} --project a") for step in ("inspect", "approve", "withdraw", "inspect")]
    assert [each["eligibility"] for each in steps] == ["ineligible", "eligible", "ineligible", "ineligible"]
    assert steps[-1]["state"] == "calibration_withdrawn"


def test_rollback_works_with_invalid_settings(cli, world):
    first = world.activate("a1", "use_listed_tools")
    world.activate("a1", "check_tool_result")
    (world.state.folder.parent / "config.json").write_text('{"automation": {"mode": "on"}}')
    assert "automation.mode" in cli("command --context a1 --action pin")["message"]
    assert cli("rollback --project a")["state"] == "predecessor_restored"
    assert cli("rollback --context a2 --this-chat-only")["ok"]
    assert (world.guidance("a1"), world.guidance("a2")) == ({first}, {""})
    assert cli("rollback --project b")["reason_code"] == "nothing_active"


def test_safety_bypass_covers_one_project_or_all_and_never_a_mistyped_one(cli, world):
    world.activate("a1", "use_listed_tools")
    text = world.activate("b1", "use_listed_tools")
    assert cli("safety-bypass --project c")["reason_code"] == "project_unavailable"
    assert cli("safety-bypass --project a")["receipt_ref"]
    assert (world.guidance("a1"), world.guidance("b1")) == ({""}, {text})
    assert len(cli("safety-bypass")["receipt_refs"]) == 2
    assert problems(cli("doctor")) == {"safety_bypass"}
    assert cli("safety-bypass --lift")["ok"] and not world.state.bypassed()
    assert world.guidance("b1") == {""}


def test_doctor_lists_an_old_fault_and_flags_only_a_recent_one(cli, world):
    facts.add_faults(world.db, {"long_ago": 3}, time.time() - 8 * 86_400)
    assert problems(reply := cli("doctor")) == set() and "long_ago (3)" in str(reply)
    facts.add_faults(world.db, {"long_ago": 1}, time.time() - 6 * 86_400)
    assert problems(cli("doctor")) == {"faults"}


@pytest.mark.parametrize("broken", ["store", "manifest", "opaque_key", "issuer_key", "assignment_key"])
def test_with_a_broken_file_safety_bypass_works_and_doctor_names_it(cli, world, broken):
    assert problems(cli("doctor")) == set()
    getattr(world.state, broken).write_bytes(b"broken")
    assert problems(cli("doctor")) == {"store" if broken == "manifest" else broken}
    assert cli("safety-bypass --project a")["state"] == "safety_bypass_applied"
    assert world.install.is_bypassed(world.whom("a1")[0])


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        ("UPDATE records SET body = replace(body, 'exact', 'rough') WHERE kind = 'Profile'", "its digest"),
        ("DELETE FROM records WHERE kind = 'Conclusion'", "missing"),
        ("UPDATE links SET target = source WHERE role = 'conclusion'", "a link"),
        ("DELETE FROM receipts WHERE idempotency_key IS NULL", "its receipts lead to"),
        ("UPDATE pools SET activation = NULL", "its activation"),
        ("UPDATE scopes SET profile = (SELECT max(ref) FROM receipts), held = 1", "passed no trial"),
    ],
)
def test_verify_finds_damage(cli, world, damage, found):
    world.activate("a1", "use_listed_tools")
    assert cli("verify")["state"] == "verified"
    with closing(sqlite3.connect(world.state.store, isolation_level=None)) as db:
        for (trigger,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'trigger'").fetchall():
            db.execute(f"DROP TRIGGER {trigger}")
        db.execute(damage)
    assert found in cli("verify")["message"]


def test_of_fifty_racing_commands_on_one_revision_exactly_one_wins(world):
    world.activate("a1", "use_listed_tools")
    world.activate("a1", "check_tool_result")
    pool = world.pool("a1")
    flags = f"--action rollback --context a1 --revision {pool.revision} --target {pool.activation}".split()
    line = [sys.executable, "-c", RACER, "command", *flags, "--state", world.state.folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    racers = [subprocess.Popen(line, cwd=ROOT / "scripts", text=True, **pipes) for _ in range(5)]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 5
    for racer in racers:
        racer.stdin.close()
    outcomes = Counter(json.loads(each)["reason_codes"][0] for racer in racers for each in racer.stdout)
    assert [racer.wait() for racer in racers] == [0] * 5
    assert outcomes == {"predecessor_restored": 1, "scope_revision_conflict": 49}
    assert world.pool("a1").revision == pool.revision + 1


def test_every_subcommand_has_help(capsys):
    for name in SUBCOMMANDS:
        with pytest.raises(SystemExit):
            main([name, "--help"])
        assert "--state" in capsys.readouterr().out


def test_it_needs_no_library_that_it_does_not_check_for(world):
    """The script falls back on another Python only if one of the libraries that it names is missing."""
    absent = "import sys; sys.modules.update(dict.fromkeys(['flask', 'httpx', 'agent']))"
    run = f"{absent}; import runpy; runpy.run_path('a0_local_authority.py', run_name='__main__')"
    line = [sys.executable, "-c", run, "safety-bypass", "--state", world.state.folder]
    subprocess.run(line, cwd=ROOT / "scripts", check=True)
    assert world.state.bypassed()


def test_safety_bypass_needs_no_library_and_no_download(cli, world):
    world.activate("a1", "use_listed_tools")
    script = ROOT / "scripts/a0_local_authority.py"
    line = [sys.executable, "-S", script, "safety-bypass", "--state", world.state.folder]
    done = subprocess.run(line, check=True, capture_output=True)
    assert (json.loads(done.stdout)["covers"], done.stderr) == ("every_project", b"")
    assert world.guidance("a1") == {""}
    assert cli("safety-bypass --lift")["ok"] and world.guidance("a1") == {""}


@pytest.mark.parametrize("line", ["safety-bypass", f"grant-revoke --authority-ref {'0' * 32}"])
def test_a_folder_that_is_not_the_state_folder_gets_no_marker(cli, world, line):
    plugin = world.state.folder.parent
    before = set(plugin.iterdir())
    assert "--state" in cli(f"{line} --state {plugin}")["message"]
    assert set(plugin.iterdir()) == before


def test_a_saved_chat_that_cannot_be_read_does_not_stop_safety_bypass(cli, world, tmp_path):
    (tmp_path / "usr/chats/odd/chat.json").mkdir(parents=True)
    assert cli("safety-bypass --project a")["covers"] == "project"


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("evidence-inspect --project c", "No saved chat"),
        ("evidence-inspect --context a9", "no such chat"),
        ("genesis --context '' --project a", "--context"),
        ("command --context a1 --action pin --authority-expires-at 9999-12-31T23:59-12:00", "ISO 8601"),
        (f"command --project a --action evidence_erase --target {'0' * 32}", "takes no target"),
    ],
)
def test_a_slip_is_named_and_not_taken_for_something_else(cli, world, line, named):
    assert named in cli(line)["message"]
    assert cli("evidence-inspect --project a")["messages"] == 2
