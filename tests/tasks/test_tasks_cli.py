import json
import subprocess
import sys
from contextlib import closing

import pytest

from benchmarks import patches
from checkout import ROOT
from rig.model.desk import NOTES, SAMPLE, TASKS, desk
from rig.model.prompt import Reply, outage
from rig.model.server import Model


@pytest.fixture
def model():
    with closing(Model()) as server:
        server.scripts.insert(0, desk)
        yield server


@pytest.fixture
def run(tmp_path, model):
    def run(name, *arguments, status=0, state="state"):
        flags = ["--base-url", model.url, "--model", "m"] if name in ("bench", "train") else []
        script = [sys.executable, ROOT / "scripts/a0_tasks.py", name, "--state", tmp_path / state]
        done = subprocess.run([*script, *flags, *arguments], capture_output=True, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout or done.stderr)

    return run


def test_check_needs_no_store_and_names_a_bad_line(run, tmp_path):
    checked = run("check", SAMPLE)
    assert checked["tasks"] == len(checked["items"]) == 46
    assert min(checked["splits"].values()) >= 10
    (tmp_path / "bad.csv").write_text("id,instruction,reference\na,b\n")
    assert "Line 2: reference" in run("check", "bad.csv", status=1)["message"]
    assert not (tmp_path / "state").exists()


def test_bench_gates_on_a_drop_until_it_is_repaired(run, tmp_path):
    (tmp_path / "all.md").write_text("\n".join(NOTES.values()))
    (tmp_path / "less.md").write_text(NOTES["Dock"] + NOTES["Ledger"])
    bench = ("bench", SAMPLE, "--split", "test", "--gate", "--patch")
    assert run(*bench, "all.md", "--label", "<script>good")["passed"] == 12
    assert run(*bench, "less.md", "--label", "less", status=1)["passed"] == 8
    run(*bench, "less.md", status=1)
    changed = run("diff", "<script>good", "less", "--gate", status=1)
    assert (changed["won"], sorted(changed["lost"])) == ([], [f"test-keyring-{n}" for n in range(1, 5)])
    assert run("scoreboard")["runs"] == 3
    page = (tmp_path / "scoreboard.html").read_text()
    assert "&lt;script&gt;good" in page and "<script" not in page and "66.7% (8/12)" in page


def test_bench_does_not_score_a_task_that_needs_a_tool_which_the_agent_lacks(run, tmp_path):
    (tmp_path / "t.csv").write_text("id,instruction,reference,judge\na,Mail it,mailer,tool_called\nb,Hi,x,\n")
    scored = run("bench", "t.csv")
    assert (scored["tasks"], scored["skipped"]) == (1, ["a"])


def test_training_learns_from_feedback_and_resumes_without_spending_twice(run, model):
    whole = run("train", SAMPLE)
    assert whole["passed"] and sorted(whole["patch"].splitlines()) == sorted(f"- {n}" for n in NOTES.values())
    calls, prompts = len(model.log), [each.prompt for each in model.log]
    reflected = "".join(prompt.turns[-1].text for prompt in prompts if not prompt.from_agent)
    assert {task["split"] for request, task in TASKS.items() if request in reflected} == {"train"}

    model.log.clear()
    model.scripts.insert(0, lambda prompt: outage() if len(model.log) == 25 else None)
    assert run("train", SAMPLE, status=1, state="other")["reason_code"] == "model_outage"
    assert run("train", SAMPLE, state="other") == whole
    assert len(model.log) == calls + 1


def test_a_rejected_edit_is_remembered_and_the_test_split_stays_untouched(run, model):
    model.scripts.insert(0, lambda prompt: None if prompt.from_agent else Reply("ADD: Try harder."))
    assert run("train", SAMPLE, "--plays", "40", status=1)["reason_code"] == "training_no_gain"
    prompts = [each.prompt for each in model.log]
    assert sum("Try harder" in prompt.system for prompt in prompts) == 4
    assert "did not help:\n- Try harder." in [p for p in prompts if not p.from_agent][-1].turns[-1].text
    assert {TASKS[prompt.message]["split"] for prompt in prompts if prompt.from_agent} == {"train", "val"}


def test_the_benchmark_scores_both_arms_on_the_test_split(model, worker, capsys):
    assert patches.main(["--base-url", model.url, "--model", "m", "--plays", "50"]) == 0
    ours, _, plain, _ = capsys.readouterr().out.splitlines()
    assert "0 to 12 of 12" in ours
    assert "0 to 0 of 12" in plain  # the scripted model answers our reflection prompt alone


def test_copies_of_a_task_are_one_case_and_a_weak_patch_never_sees_the_test_split(run, model, tmp_path):
    tasks = [task for task in TASKS.values() if task["split"] != "val"]
    copied = next(task for task in TASKS.values() if task["split"] == "val")
    (tmp_path / "t.json").write_text(json.dumps(tasks + [copied | {"id": str(n)} for n in range(12)]))
    cases, validation, test, *_ = run("train", "t.json")["gates"]
    assert (cases["passed"], cases["figures"]) == (False, "Validation 1, Test 12, Controls 10")
    assert "about 4 more cases" in validation["figures"] and "untouched" in test["figures"]
    assert "test" not in {TASKS[each.prompt.message]["split"] for each in model.log if each.prompt.from_agent}
