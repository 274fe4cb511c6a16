"""People, Autopilot, workers, restarts and the clock, in any order."""

import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from rig.world import World
from usr.plugins.dspy_rlm.helpers.authority.grants import Grant, Holder
from usr.plugins.dspy_rlm.helpers.lifecycle.actions import ACTIONS
from usr.plugins.dspy_rlm.helpers.lifecycle.audit import findings
from usr.plugins.dspy_rlm.helpers.lifecycle.experiments import running_trial
from usr.plugins.dspy_rlm.helpers.lifecycle.records import Trial
from usr.plugins.dspy_rlm.helpers.reasons import Reason, Refusal
from usr.plugins.dspy_rlm.helpers.store import jobs, ledger, pools
from usr.plugins.dspy_rlm.helpers.store.ledger import Receipt
from usr.plugins.dspy_rlm.helpers.store.pools import NULL_REF, Pool, Scope

CHATS = ("a1", "a2", "a3", "b1")
chats = st.sampled_from(CHATS)
rules = st.sampled_from(["use_listed_tools", "show_tool_call", "check_tool_result"])
WITH_OPTIONS = ("propose", "ban", "unban", "feedback_submit")
PLAIN = [
    name
    for name, action in ACTIONS.items()
    if Holder.PERSON in action.holders
    and name not in WITH_OPTIONS
    and not name.startswith(("fixture", "patch", "train"))
]
reached = Counter()


class Interleaving(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name), "autopilot")
        self.pages, self.done, self.workers = [], [], []
        self.seen, self.seq = {}, 0
        self.ancestors, self.passed = {}, {NULL_REF}

    def teardown(self):
        assert list(findings(self.world.db)) == []
        self.world.db.close()
        self.folder.cleanup()

    @initialize(activations=st.sampled_from([2, 1, 0]), pinned=st.sampled_from(["a3", "a2", "b1"]))
    def begin(self, activations, pinned):
        for chat in CHATS:
            self.world.say(chat)
        self.submit(self.world.sign(pinned, "pin"))
        for _ in range(activations):
            self.a_week_of_learning("a1", helps=True)

    @rule(chat=chats, errs=st.booleans(), model=st.sampled_from(["model", "model", "other"]))
    def messages(self, chat, errs, model):
        world = self.world
        for served in world.say(chat, 6, errs=errs, model=model):
            assert served.exposure or served.profile in self.passed
            if served.guidance:
                project = world.whom(chat)[0]
                assert not world.install.is_bypassed(project)
                assert not world.install.bans(project, served.profile)

    @rule(chat=chats, helps=st.booleans())
    def a_week_of_learning(self, chat, helps):
        self.world.now += 7 * 86_400
        self.verdict(chat, helps=True)
        for errs in (True, True, False):
            self.messages(chat, errs, "model")
        self.runner()
        self.verdict(chat, helps=True)  # those mistakes may have set off a check of what is active
        self.world.finish(self.world.claim())
        self.runner()
        self.verdict(chat, helps)

    @rule()
    def runner(self):
        self.check()
        self.world.run()
        self.check()

    @rule(chat=chats, helps=st.booleans())
    def verdict(self, chat, helps):
        if running_trial(self.world.db, self.world.pool(chat).ref):
            self.world.decide(chat, helps)
            self.check()

    @rule()
    def worker_starts(self):
        self.workers += self.world.claim()

    @rule()
    def worker_reports(self):
        world = self.world
        if self.workers:
            attempt, before = self.workers.pop(0), self.dump()
            stale = (
                not jobs.is_held(world.db, attempt.job)
                or pools.find_pool(world.db, attempt.pool.ref).profile != attempt.pool.profile
                or world.install.is_bypassed(attempt.pool.project)
            )
            world.finish([attempt])
            assert not stale or self.dump() == before
            reached["stale_worker"] += stale

    @rule(chat=chats, action=st.sampled_from(["work_cancel", "rollback", "safety_bypass"]))
    def a_search_is_overtaken(self, chat, action):
        self.submit(self.world.sign(chat, "optimize"))
        self.worker_starts()
        self.submit(self.world.sign(chat, action))
        self.worker_reports()
        self.submit(self.world.sign(chat, "safety_bypass_lift"))

    @rule(chat=chats, choice=st.randoms(use_true_random=False), later=st.booleans())
    def person(self, chat, choice, later):
        enabled = [action for action in PLAIN if self.world.offer(chat, action).refusal is None]
        signed = self.world.sign(chat, choice.choice(enabled))
        if later:
            self.pages.append(signed)
        else:
            assert self.submit(signed), "its button was enabled"

    @rule(chat=chats, action=st.sampled_from(PLAIN))
    def any_command(self, chat, action):
        enabled = self.world.offer(chat, action).refusal is None
        assert self.submit(self.world.sign(chat, action)) == enabled

    @rule(chat=chats, action=st.sampled_from(["ban", "unban", "propose"]), name=rules)
    def person_on_a_rule(self, chat, action, name):
        options = {"rules": [{"rule": name}]} if action == "propose" else {"rule": name}
        self.submit(self.world.sign(chat, action, **options))

    @rule()
    def stale_page(self):
        if self.pages:
            self.submit(self.pages.pop(0))

    @rule(choice=st.randoms(use_true_random=False))
    def repeated_request(self, choice):
        if self.done:
            (signed, receipt), before = choice.choice(self.done), self.dump()
            assert self.world.submit(signed).receipt == receipt
            assert self.dump() == before

    @rule(
        mode=st.sampled_from(["autopilot", "review", "observe"]), risk=st.sampled_from(["balanced", "safe"])
    )
    def settings_change(self, mode, risk):
        self.world.configure(mode, risk_profile=risk)

    @rule()
    def restart(self):
        self.world.restart()

    @rule(seconds=st.sampled_from([-86_400, -30, 200, 100 * 86_400]))
    def clock(self, seconds):
        self.world.now += seconds

    def submit(self, signed):
        before = self.dump()
        try:
            self.done.append((signed, self.world.submit(signed).receipt))
        except Refusal:
            assert self.dump() == before
            return False
        self.check()
        return True

    def dump(self):
        return self.world.db.serialize(), self.world.state.bypassed()

    @invariant()
    def check(self):
        db = self.world.db
        rows = db.execute("SELECT seq, ref FROM receipts WHERE seq > ? ORDER BY seq", [self.seq]).fetchall()
        self.seq = rows[-1][0] if rows else self.seq
        receipts = [ledger.get(db, Receipt, ref) for _, ref in rows]
        reached.update(receipt.reason for receipt in receipts)
        self.passed |= {
            ledger.get(db, Trial, each.target).treated for each in receipts if each.reason is Reason.PASSED
        }
        now = {pool.ref: pool for pool in map(Pool._make, db.execute("SELECT * FROM pools"))}
        scopes = [Scope(*row) for row in db.execute("SELECT * FROM scopes")]
        assert sorted(scope.chat for scope in scopes) == sorted(self.world.whom(chat)[1] for chat in CHATS)
        for ref, new in (now | {scope.chat: scope for scope in scopes}).items():
            old = self.seen.get(ref) or new._replace(revision=0, profile=NULL_REF)
            changes = [
                r for r in receipts if r.subject == ref and r.resulting_revision != r.observed_revision
            ]
            assert new.revision >= old.revision
            assert [each.observed_revision for each in changes] == list(range(old.revision, new.revision))
            assert changes or new.profile == old.profile
            assert new.profile in self.passed
            if isinstance(new, Scope):
                self.check_chat(old, new, changes, now)
            else:
                self.check_ancestry(new, changes)
            self.seen[ref] = new

    def check_chat(self, old, new, changes, pools_now):
        assert new.held or new.profile == pools_now[new.pool].profile
        if old.held and changes:
            assert ledger.get(self.world.db, Grant, changes[0].grant).holder is Holder.PERSON
        reached["pinned_apart"] += bool(new.held and new.profile != pools_now[new.pool].profile)

    def check_ancestry(self, pool, changes):
        line = self.ancestors.setdefault(pool.ref, [None])
        if pool.activation in line:
            assert not changes or changes[-1].reason is not Reason.ACTIVATED
            del line[line.index(pool.activation) + 1 :]
        else:
            assert changes[-1].reason is Reason.ACTIVATED
            line.append(pool.activation)
        reached["two_deep"] += len(line) > 2


def test_the_invariants_hold():
    quick = settings(
        max_examples=20,
        stateful_step_count=40,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_state_machine_as_test(Interleaving, settings=quick)
    expected = {
        Reason.ACTIVATED,
        Reason.ROLLED_BACK,
        Reason.BANNED,
        "stale_worker",
        "pinned_apart",
        "two_deep",
    }
    assert expected <= set(+reached), "the run must get far enough to test something"
