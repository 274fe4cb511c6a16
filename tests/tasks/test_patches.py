import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from benchmarks.tasks import patch_trial
from usr.plugins.dspy_rlm.helpers.authority.grants import Holder
from usr.plugins.dspy_rlm.helpers.guidance.patch import Patch, Replacement
from usr.plugins.dspy_rlm.helpers.guidance.profile import Profile
from usr.plugins.dspy_rlm.helpers.lifecycle import patches, quotes
from usr.plugins.dspy_rlm.helpers.lifecycle.change import Install
from usr.plugins.dspy_rlm.helpers.lifecycle.records import Proposal
from usr.plugins.dspy_rlm.helpers.lifecycle.runner import advance
from usr.plugins.dspy_rlm.helpers.lifecycle.serving import take_snapshot
from usr.plugins.dspy_rlm.helpers.privacy.vault import open_vault
from usr.plugins.dspy_rlm.helpers.reasons import Reason, Refusal
from usr.plugins.dspy_rlm.helpers.search.candidate import Candidate
from usr.plugins.dspy_rlm.helpers.store import ledger, pools
from usr.plugins.dspy_rlm.helpers.store.database import open_writer
from usr.plugins.dspy_rlm.helpers.store.pools import NULL_REF, Slot
from usr.plugins.dspy_rlm.helpers.tasks import edits, leaks
from usr.plugins.dspy_rlm.helpers.tasks.gates import Lane, gates, sign_test
from usr.plugins.dspy_rlm.helpers.tasks.task import Split, Task
from usr.plugins.dspy_rlm.helpers.trials.plan import Purpose
from usr.plugins.dspy_rlm.helpers.trials.sequential import Verdict
from usr.plugins.dspy_rlm.helpers.values import digest

PATCH = Patch(text="Answer in French.")


def lane(before, after, lost=0, cases=20, tokens=100):
    names = tuple(map(str, range(lost)))
    return Lane(cases=cases, before=before, after=after, lost=names, tokens_before=100, tokens_after=tokens)


GOOD = {Split.VAL: lane(10, 16), Split.TEST: lane(10, 16), Split.CONTROL: lane(20, 20)}


def run_autopilot(project):
    """Returns the texts that a message could now be given."""
    desk = project.desk
    install = Install(open_writer(desk.state), desk.state, desk.settings, desk.now, desk.keys())
    advance(install, project.pool)
    snapshot, prompt = take_snapshot(install), []
    install.db.close()
    for served in [*snapshot.active.values(), *(each.treated for each in snapshot.experiments.values())]:
        if served.patch:
            served.patch(prompt)
    return prompt


def scores(project, lanes=GOOD, **changes):
    fields = {"incumbent": NULL_REF, "evaluator": patches.evaluator(project.desk.settings), "fixtures": ()}
    return patches.Scores(lanes=lanes, test_use=1, **fields | changes)


def test_autopilot_tries_a_patch_only_once_a_person_has_approved_those_bytes(project):
    handle = project.save(patch=PATCH, trained=True, scores=scores(project))
    assert run_autopilot(project) == []
    for holder in set(Holder) - {Holder.PERSON}:
        with pytest.raises(Refusal, match="grant does not cover"):
            project.act("patch_approve", handle, holder)
    assert PATCH.text.encode() not in project.on_disk()
    project.act("patch_approve", handle)
    assert run_autopilot(project) == [PATCH.text]


def test_text_that_got_into_the_candidate_slot_some_other_way_is_dropped(project):
    project.act("patch_approve", project.save(patch=PATCH))
    altered = Candidate(profile=Profile(patch=Patch(text=PATCH.text + " ")), targets=(), engine="gepa")
    with project.desk.writing() as install:
        ref = ledger.put(install.db, Proposal(pool=project.pool, incumbent=NULL_REF, candidate=altered, at=0))
        pools.fill(install.db, project.pool, Slot.CANDIDATE, ref)
    with pytest.raises(Refusal, match="No person has approved"):
        project.act("canary_start", ref)
    assert run_autopilot(project) == [] and project.slots() == {}


@pytest.mark.parametrize("trial_started", [False, True])
def test_withdrawal_makes_the_evidence_for_a_patch_stale(project, task, trial_started):
    batch = project.admit([task(1)])
    handle = project.save(
        patch=PATCH, trained=True, scores=scores(project, fixtures=(project.rows()[0].ref,))
    )
    project.act("patch_approve", handle)
    if trial_started:
        assert run_autopilot(project) == [PATCH.text]
    project.act("fixture_withdraw", batch)
    assert run_autopilot(project) == [] and project.slots() == {}
    with pytest.raises(Refusal, match="every gate"):
        project.act("patch_approve", handle)


def test_a_patch_stays_flagged_when_the_task_that_it_quotes_is_withdrawn(project, task):
    def flags(text):
        tasks = project.tasks().values()
        with open_vault(project.state) as vault:
            return quotes.quoted(vault, project.ref, Patch(text=text), tasks)

    quote, unquoted = "my parcel is a week late again today", "please send it to my new address"
    batch = project.admit([task("anna", instruction=f"Hello, {quote}.", context=unquoted), task(2)])
    project.save(patch=Patch(text=(text := f'If told "{quote}", apologise.')))
    assert flags(text) == [("anna", "my parcel is a week late")]
    project.act("fixture_withdraw", batch)
    assert project.tasks() == {}
    assert flags(text) == [(quotes.WITHDRAWN, "my parcel is a week late")]
    assert flags(text.replace("my ", "")) == [(quotes.WITHDRAWN, "parcel is a week late again")]
    assert flags(unquoted) == []


def test_an_unknown_patch_is_unknown_before_there_is_a_vault_and_after_a_refused_first_write(project):
    for action in ("patch_approve", "patch_discard", "patch_approve"):
        with pytest.raises(Refusal) as refused:
            project.act(action, "0" * 32)
        assert refused.value.reason is Reason.PATCH_UNKNOWN


@pytest.mark.parametrize(
    "change", [{"evaluator": "0" * 32}, {"incumbent": "0" * 32}, {"lanes": GOOD | {Split.TEST: lane(10, 10)}}]
)
def test_gates_bind_a_trained_patch_and_advise_on_a_typed_one(project, change):
    with pytest.raises(Refusal, match="every gate"):
        project.act(
            "patch_approve", project.save(patch=PATCH, trained=True, scores=scores(project, **change))
        )
    typed = project.save(patch=PATCH, scores=scores(project, **change))
    assert project.act("patch_approve", typed) is Reason.PATCH_APPROVED


@pytest.mark.parametrize(
    "change, failed",
    [
        ({}, []),
        ({Split.CONTROL: lane(9, 9, cases=9)}, ["At least 10 cases a lane"]),
        ({Split.VAL: lane(500, 540, cases=1000)}, ["Validation +5 points"]),
        ({Split.TEST: lane(500, 530, cases=1000)}, []),
        ({Split.TEST: lane(10, 14)}, ["Test +3 points"]),
        ({Split.CONTROL: lane(20, 19, lost=1)}, ["No loss on controls"]),
        ({Split.VAL: lane(10, 16, tokens=380)}, []),
        ({Split.VAL: lane(10, 16, tokens=381)}, ["Cost per success at most 1.5 times"]),
    ],
)
def test_each_gate_can_fail_alone(change, failed):
    assert [gate.name for gate in gates(GOOD | change) if not gate.passed] == failed


def test_a_lift_that_could_be_chance_says_how_many_more_cases_it_needs():
    assert (sign_test(5, 0), sign_test(8, 2), sign_test(0, 0)) == (1 / 32, 56 / 1024, 1)
    assert "about 30 more cases" in gates(GOOD | {Split.TEST: lane(10, 12)})[2].figures


def test_a_patch_needs_only_to_do_no_harm_and_a_flat_rate_does_not_retire_it():
    flat, worse = (0.1, 0.1), (0.1, 0.3)
    assert sum(patch_trial(Purpose.TRIAL, flat, seed)[0] is Verdict.PASSED for seed in range(40)) >= 34
    assert sum(patch_trial(Purpose.TRIAL, worse, seed)[0] is Verdict.PASSED for seed in range(40)) <= 1
    assert {patch_trial(Purpose.ALARM, flat, seed)[0] for seed in range(20)} == {Verdict.RETAINED}


def test_a_replacement_goes_inert_when_the_hosts_text_changes():
    patch = Patch(text="End.", replacements=[Replacement(component=digest("Be brief."), text="Be kind.")])
    same, changed = ["Tools", "Be brief."], ["Tools", "Be brief!"]
    assert patch.apply(same) and same == ["Tools", "Be kind.", "End."]
    assert not patch.apply(changed) and changed == ["Tools", "Be brief!"]


@pytest.mark.parametrize("hidden", "\u202e\u200b\U000e0041\r\0")
def test_a_patch_holds_nothing_that_its_diff_would_hide(hidden):
    with pytest.raises(ValidationError, match="invisible character"):
        Patch(text=f"a{hidden}b")


SEED = f"- First\n{edits.KEEP}\n- Never send money.\n{edits.END_KEEP}\n- Last"
commands = st.sampled_from(
    ["ADD:", "REPLACE 1:", "REPLACE 2:", "REPLACE 3:", "REMOVE 3", "REMOVE 4", "REMOVE 5", "-"]
)


@given(st.lists(st.tuples(commands, st.sampled_from(["a", "b" * 90, "c" * 400, "\u202e", edits.KEEP]))))
def test_edits_are_few_and_keep_to_the_cap_and_off_protected_lines(lines):
    new, made = edits.edited(SEED, edits.read_edits("\n".join(map(" ".join, lines)), SEED), 200)
    assert len(made) <= 3 and len(new) <= 200 and "\u202e" not in new
    assert f"{edits.KEEP}\n- Never send money.\n{edits.END_KEEP}" in new


def test_each_kind_of_edit():
    reply = "Sure:\n1. **ADD:** New\nREPLACE 1: Better\nREMOVE 5"
    new, _ = edits.edited(SEED, edits.read_edits(reply, SEED), 200)
    assert new == SEED.replace("First", "Better").replace("Last", "New")


def test_quoted_tasks_are_found_and_labels_are_not():
    tasks = [
        Task(id="long", instruction="Route this: my parcel is a week late and wet.", reference="Dock"),
        Task(id="short", instruction="Whose is it?", reference="anna@example.org"),
        Task(id="label", instruction="Route that.", reference="Dock"),
    ]
    patch = 'If "My parcel is a WEEK late", say Dock. Write to anna@example.org.'
    assert leaks.quoted(patch, tasks) == {"long": "my parcel is a week late", "short": "anna example org"}


def test_secrets_are_masked():
    text = 'password: hunter2 "api_key": "a b" sk-abcdefghijklmnop123'
    text += " https://me:pw@host.test/ Bearer abcdef123456"
    hidden = 'password: # "api_key": # # https://me:#@host.test/ Bearer #'
    assert leaks.masked(text) == hidden.replace("#", leaks.MASK)
    assert leaks.masked("My password is wrong.") == "My password is wrong."
