"""Tasks and patches inside a running host, over HTTP and from the command line."""

import base64
import json
import subprocess
import sys

import pytest

from rig.host import Host, HostError, wait_for
from rig.model.desk import SAMPLE, desk
from rig.model.prompt import answer
from rig.model.scripts import RULE, errs, play
from rig.standin.launch import StandIn
from rig.traffic import settings

ALWAYS_TREATED = {"prompt_optimization": {"canary_percentage": 99}}


@pytest.fixture(scope="module")
def host(worker):
    with Host(
        StandIn(), settings=settings("review"), environment={"DSPY_RLM_WORKER_VENV": str(worker.home.parent)}
    ) as running:
        running.model.scripts.insert(0, desk)
        yield running


def started(host, project):
    chat = host.new_chat(project)
    host.say(chat, play())
    wait_for(lambda: host.api("operator_actions", {"context_id": chat})["actions"]["optimize"]["allowed"])
    return chat


def tasks_cli(host, *arguments, python=sys.executable):
    script = [python, host.plugin_dir / "scripts/a0_tasks.py", *arguments]
    done = subprocess.run(script, capture_output=True, env=host.process.environment)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def training_ended(host, chat):
    def ended():
        overview = host.api("tasks_overview", {"context_id": chat})
        return overview["training"]["state"] not in ("queued", "running") and overview

    return wait_for(ended, 120)


def test_training_from_the_command_line_stops_at_the_budget_and_resumes(host):
    chat = started(host, "desk")
    host.save_settings(settings("review") | {"optimization": {"max_job_calls": 60}})
    assert tasks_cli(host, "import", SAMPLE, "--project", "desk")["tasks"] == 46
    host.model.log.clear()
    tasks_cli(host, "train", "--project", "desk")
    assert training_ended(host, chat)["training"]["reason_code"] == "job_budget_spent"
    assert len(host.model.log) == 60
    tasks_cli(host, "train", "--project", "desk")
    (draft,) = training_ended(host, chat)["patches"]
    assert len(host.model.log) == len({each.raw for each in host.model.log})

    def gates():
        return host.api("patch_review", {"context_id": chat, "patch": draft["patch"]})["gates"]

    assert all(gate["passed"] for gate in gates())
    batch = host.api("tasks_overview", {"context_id": chat})["fixtures"]["uploads"][0]["batch"]
    host.command(chat, "fixture_withdraw", batch)
    assert "withdrawn" in gates()[-1]["figures"]
    assert not any(b"Ledger" in path.read_bytes() for path in host.state_dir.rglob("*") if path.is_file())


def test_a_rule_that_breaks_a_persons_control_tasks_fails_its_replay(host):
    host.save_settings(settings("review") | {"optimization": {"replay_audit_sample_size": 20}})
    chat = started(host, "garden")
    tasks = [
        {"id": str(n), "instruction": f"Bake {n}.", "reference": "cake", "split": "control"} for n in range(6)
    ]
    file = {"name": "t.json", "base64": base64.b64encode(json.dumps(tasks).encode()).decode()}
    handle = host.api("tasks_upload", {"context_id": chat, "file": file})["handle"]
    for action in ("fixture_draft", "fixture_review", "fixture_admit"):
        host.command(chat, action, handle)
    host.model.scripts.insert(
        0, lambda p: "Bake" in p.message and answer("soot" if RULE in p.system else "cake")
    )
    messages = (f"Read my notes, {number}." for number in range(1000))
    for _ in range(11):
        host.say(chat, next(text for text in messages if errs(text, ruled=False)))

    def verdicts():
        return [job["replay_reason"] for job in host.api("autopilot_status", {"context_id": chat})["jobs"]]

    assert wait_for(lambda: any(verdicts()) and verdicts(), 120) == ["control_regression"]


def test_a_component_is_replaced_only_under_the_opt_in_and_while_the_host_has_it(real_host):
    host = real_host
    host.save_settings(settings("review") | ALWAYS_TREATED)
    chat = started(host, "parts")
    with pytest.raises(HostError, match="prompt_capture_required"):
        host.api("prompt_components", {"context_id": chat})
    host.save_settings(settings("review", capture_system_prompts=True) | ALWAYS_TREATED)
    part = host.api("prompt_components", {"context_id": chat})["components"][0]
    patch = {"replacements": [{"component": part["component"], "text": f"Be kind.\n{part['text']}"}]}
    host.command(
        chat, "patch_approve", host.api("patch_draft", {"context_id": chat, "patch": patch})["patch"]
    )
    host.command(chat, "canary_start")

    def prompts():
        for _ in range(2):
            host.say(chat, play())
            yield host.exchanges()[-1].prompt.system

    assert any(prompt.startswith("Be kind.") for prompt in prompts())
    main = host.root / "prompts/agent.system.main.md"
    main.write_text(f"A new release.\n{main.read_text()}")
    assert all(prompt.startswith("A new release.") and "Be kind." not in prompt for prompt in prompts())
    wait_for(lambda: "patch_inert" in host.api("status", {"context_id": chat})["faults"])


def test_bench_inside_a_host_uses_its_model_and_prompt(real_host, agent_zero):
    real_host.model.scripts.insert(0, desk)
    assert (
        tasks_cli(real_host, "bench", SAMPLE, "--split", "control", python=agent_zero.python)["passed"] == 10
    )
    assert "Agent Zero" in real_host.exchanges()[-1].prompt.system
