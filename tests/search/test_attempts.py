"""Fencing, the day's budget and what a report may publish, on a real store."""

from contextlib import closing
from dataclasses import replace

import pytest

from usr.plugins.dspy_rlm.helpers.authority.keys import ensure_keys
from usr.plugins.dspy_rlm.helpers.evidence.facts import Origin
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.guidance.profile import compose, options
from usr.plugins.dspy_rlm.helpers.lifecycle.attempts import PASSING, budget_of, claim, finish, may_start
from usr.plugins.dspy_rlm.helpers.lifecycle.change import Install
from usr.plugins.dspy_rlm.helpers.lifecycle.searching import allowed_in, cooldown_seconds, search_waits_for
from usr.plugins.dspy_rlm.helpers.reasons import Reason
from usr.plugins.dspy_rlm.helpers.replay.comparison import Comparison
from usr.plugins.dspy_rlm.helpers.search.budget import Price, Spent
from usr.plugins.dspy_rlm.helpers.search.candidate import Candidate, Engine
from usr.plugins.dspy_rlm.helpers.search.report import Report
from usr.plugins.dspy_rlm.helpers.search.supervisor import Cancelled
from usr.plugins.dspy_rlm.helpers.settings import parse
from usr.plugins.dspy_rlm.helpers.store import decisions, jobs, ledger, pools
from usr.plugins.dspy_rlm.helpers.store.database import open_writer
from usr.plugins.dspy_rlm.helpers.store.state import State

REVIEW = {"automation": {"mode": "review", "authority_consent_revision": 2}}
FIRST, SECOND = (compose([choice]) for choice in options(Kind.UNKNOWN_TOOL)[:2])
CANDIDATE = Candidate(profile=FIRST, targets=(Kind.UNKNOWN_TOOL,), engine=Engine.GEPA)


def report(disposition="promotion_ready", reason="replay_improved"):
    return Report(candidate=CANDIDATE, replay=Comparison(disposition=disposition, reason=reason, pairs=()))


@pytest.fixture
def store(tmp_path):
    state = State(tmp_path / "state")
    with closing(open_writer(state)) as db:
        yield Install(db, state, parse(REVIEW), 0, ensure_keys(state))


def queued(store, project="garden", incumbent=None):
    pool = pools.ensure_pool(store.db, store.keys.names.place(Origin(project, "chat", "model")), False, 0)
    if incumbent:
        pools.swap_pool(store.db, pool, ledger.put(store.db, incumbent), None)
    jobs.add(store.db, pools.find_pool(store.db, pool.ref), store.now)
    return jobs.open_job(store.db, pool.ref)


def budget(store, job):
    return budget_of(store.db, job, lambda: store.settings, lambda: store.now)


def test_an_attempt_that_lost_its_lease_can_neither_spend_nor_publish(store):
    stale = claim(store, queued(store)).job
    finish(store, stale, Report(reason=Reason.INTERRUPTED))
    current = claim(store, jobs.open_job(store.db, stale.pool)).job
    with pytest.raises(Cancelled):
        budget(store, stale).reserve(1, 1, Price())
    finish(store, stale, report())
    assert not pools.slots(store.db, stale.pool)
    finish(store, current, report())
    assert pools.Slot.CANDIDATE in pools.slots(store.db, stale.pool)


@pytest.mark.parametrize(
    ("replay", "incumbent", "reason"),
    [
        (("promotion_ready", "replay_no_harm"), SECOND, Reason.CANDIDATE_STAGED),
        (("review_only", "missing_baseline"), None, Reason.CANDIDATE_STAGED),
        (("review_only", "missing_baseline"), SECOND, Reason.MISSING_BASELINE),
        (("rejected", "control_regression"), None, Reason.REPLAY_REJECTED),
    ],
)
def test_only_what_replay_admits_is_staged_and_the_rest_is_not_proposed_again(
    store, replay, incumbent, reason
):
    attempt = claim(store, queued(store, incumbent=incumbent))
    finish(store, attempt.job, report(*replay))
    staged = reason is Reason.CANDIDATE_STAGED
    assert jobs.recent(store.db, attempt.pool.project, 1)[0].reason == reason
    assert bool(pools.slots(store.db, attempt.pool.ref)) == staged
    assert allowed_in(store.db, store.settings, attempt.pool)(FIRST) == staged


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda store, pool: decisions.set_ban(store.db, pool.project, FIRST.rules[0].rule, True),
        lambda store, pool: store.state.set_bypass(pool.project, True),
        lambda store, pool: pools.swap_pool(store.db, pool, ledger.put(store.db, SECOND), None),
    ],
    ids=["ban", "bypass", "another incumbent"],
)
def test_a_change_during_the_search_keeps_its_candidate_out(store, meanwhile):
    attempt = claim(store, queued(store))
    meanwhile(store, attempt.pool)
    finish(store, attempt.job, report())
    assert not pools.slots(store.db, attempt.pool.ref)


def test_guidance_that_the_host_does_not_take_is_not_offered_again(store):
    job = claim(store, queued(store)).job
    finish(store, job, Report(candidate=CANDIDATE, reason=Reason.CALL_NOT_TAKEN))
    assert not pools.slots(store.db, job.pool)
    assert not allowed_in(store.db, store.settings, pools.find_pool(store.db, job.pool))(FIRST)


def test_after_an_outage_in_the_replay_the_next_attempt_keeps_the_candidate_and_the_spending(store):
    job = claim(store, queued(store)).job
    budget(store, job).reserve(900, 100, Price())(10)
    finish(store, job, Report(candidate=CANDIDATE, reason=Reason.MODEL_OUTAGE))
    waiting = jobs.open_job(store.db, job.pool)
    assert (may_start(store, waiting), may_start(replace(store, now=60), waiting)) == (False, True)
    second = claim(store, waiting)
    assert (second.found, budget(store, second.job).spent.tokens) == (Report(candidate=CANDIDATE), 910)


def test_all_projects_share_the_days_budget(store):
    for name in ("one", "two"):
        budget(store, claim(store, queued(store, name)).job).reserve(400_000, 0, Price())
    third = queued(store, "three")
    pool = pools.find_pool(store.db, third.pool)
    assert search_waits_for(store.db, store.settings, pool, 0) is Reason.DAY_BUDGET_SPENT
    assert (may_start(store, third), may_start(replace(store, now=86_400), third)) == (False, True)
    with pytest.raises(Spent, match="Today"):
        budget(store, claim(store, third).job).reserve(400_001, 0, Price())


@pytest.mark.parametrize("reason", PASSING)
def test_a_persons_proposal_outlasts_an_attempt_that_never_reached_it(store, reason):
    own = Report(candidate=CANDIDATE.model_copy(update={"engine": Engine.PERSON}))
    job = queued(store)
    jobs.move(store.db, job.ref, jobs.JobState.QUEUED, 0, None, ledger.put(store.db, own))
    finish(store, claim(store, jobs.open_job(store.db, job.pool)).job, Report(reason=reason))
    assert claim(store, jobs.open_job(store.db, job.pool)).found == own


def test_each_search_that_pays_and_fails_doubles_the_cooldown_until_one_ends_well(store):
    def hours_after(ending, pays=True):
        attempt = claim(store, queued(store))
        if pays:
            budget(store, attempt.job).reserve(900, 100, Price())
        finish(store, attempt.job, ending)
        return cooldown_seconds(store.db, store.settings, attempt.pool) / 3600

    cut_short = Report(candidate=CANDIDATE, reason=Reason.JOB_BUDGET_SPENT)
    assert hours_after(cut_short, pays=False) == 6
    assert [hours_after(cut_short) for _ in range(6)] == [12, 24, 48, 96, 192, 192]
    assert hours_after(report("rejected", "control_regression")) == 6
