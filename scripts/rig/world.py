"""An install with no host: the real store, intake, runner and desk, fed with made-up messages and replays."""

import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from usr.plugins.dspy_rlm.helpers.authority.grants import Holder, issue
from usr.plugins.dspy_rlm.helpers.authority.keys import create_private, ensure_keys
from usr.plugins.dspy_rlm.helpers.authority.orders import Order, Wish
from usr.plugins.dspy_rlm.helpers.cli.orders import Signed
from usr.plugins.dspy_rlm.helpers.evidence.facts import Ending, Fact, Message, Origin, Result, Step, reply_ref
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome
from usr.plugins.dspy_rlm.helpers.evidence.run import Served
from usr.plugins.dspy_rlm.helpers.lifecycle import attempts
from usr.plugins.dspy_rlm.helpers.lifecycle.attempts import Attempt
from usr.plugins.dspy_rlm.helpers.lifecycle.change import Install
from usr.plugins.dspy_rlm.helpers.lifecycle.commands import Offer, offer
from usr.plugins.dspy_rlm.helpers.lifecycle.desk import Desk, Done, command_of
from usr.plugins.dspy_rlm.helpers.lifecycle.experiments import running_trial
from usr.plugins.dspy_rlm.helpers.lifecycle.intake import take_in
from usr.plugins.dspy_rlm.helpers.lifecycle.runner import advance
from usr.plugins.dspy_rlm.helpers.lifecycle.serving import serve, take_snapshot
from usr.plugins.dspy_rlm.helpers.reasons import Reason
from usr.plugins.dspy_rlm.helpers.replay.comparison import Comparison, Disposition
from usr.plugins.dspy_rlm.helpers.search import heuristic
from usr.plugins.dspy_rlm.helpers.search.report import Report
from usr.plugins.dspy_rlm.helpers.settings import CONSENT_REVISION, parse
from usr.plugins.dspy_rlm.helpers.store import jobs, pools, trials
from usr.plugins.dspy_rlm.helpers.store.database import Database, open_writer, writing
from usr.plugins.dspy_rlm.helpers.store.pools import Pool, Scope
from usr.plugins.dspy_rlm.helpers.store.state import State
from usr.plugins.dspy_rlm.helpers.trials.sequential import record

CLEAN = Outcome({}, steps=2, work=1, tokens=1000)
ERRED = Outcome({Kind.UNKNOWN_TOOL: 1}, steps=3, work=1, tokens=1500)
NO_HARM = Comparison(disposition=Disposition.PROMOTION_READY, reason="replay_no_harm", pairs=())


def decide(db: Database, helps: bool, pool: str, pairs: int = 200) -> None:
    """Add made-up outcomes to a pool's running experiment until it has a verdict."""
    with writing(db):
        running = running_trial(db, pool)
        assert running
        ref, trial = running
        tally = trials.tally(db, ref)
        erred = ERRED._replace(mistakes=dict.fromkeys(trial.plan.targets[:1] or ERRED.mistakes, 1))
        for treated in (True, False) * pairs:
            if trial.verdict(tally, trial.started_at) is None:
                tally = record(trial.plan, tally, treated, 0.5, CLEAN if treated == helps else erred)
        trials.set_tally(db, ref, tally)


class World:
    """A chat's name begins with its project's: `a1` and `a2` are in `a`."""

    def __init__(self, folder: Path, mode: str = "review") -> None:
        self.state, self.now = State(folder / "usr/plugins/dspy_rlm/state"), 1_800_000_000.0
        for path in (self.state.opaque_key, self.state.issuer_key, self.state.assignment_key):
            create_private(path, path.name.encode() * 4)  # so that each run is the same
        self.keys = ensure_keys(self.state)
        self.db = self._open()
        self.last_log_id = ""
        self._refs = random.Random(0)
        self.configure(mode)

    def configure(self, mode: str, **automation: object) -> None:
        saved = {"automation": {"mode": mode, "authority_consent_revision": CONSENT_REVISION, **automation}}
        (self.state.folder.parent / "config.json").write_text(json.dumps(saved), encoding="utf-8")
        self.settings = parse(saved)

    def restart(self) -> None:
        self.db.close()
        self.db = self._open()

    def _open(self) -> Database:
        db = open_writer(self.state)
        db.execute("PRAGMA synchronous = OFF")
        return db

    @property
    def install(self) -> Install:
        return Install(self.db, self.state, self.settings, self.now, self.keys)

    def whom(self, chat: str) -> tuple[str, str]:
        return self.keys.names.project(chat[0]), self.keys.names.chat(chat)

    def scope(self, chat: str) -> Scope:
        scope, _ = self.install.locate(*self.whom(chat))
        assert scope
        return scope

    def pool(self, chat: str) -> Pool:
        _, pool = self.install.locate(*self.whom(chat))
        assert pool
        return pool

    # Chats

    def say(self, chat: str, count: int = 1, *, errs: bool = False, model: str = "model") -> list[Served]:
        """Send messages, and return what each was given. The runner does not move."""
        origin, snapshot = Origin(chat[0], chat, model), take_snapshot(self.install)
        batch: list[tuple[Origin, Fact]] = []
        given = []
        for _ in range(count):
            self.last_log_id = ref = self._ref()
            served = serve(snapshot, self.settings, self.state.bypassed(), origin, ref, opens_chat=False)
            if errs:
                batch.append((origin, Step(ref, 1, 0, None, Result.FAILURE, Kind.UNKNOWN_TOOL, None)))
            shown = served.profile, served.exposure, reply_ref(chat, ref)
            batch.append((origin, Message(ref, *shown, Ending.ANSWERED, 1, 0, 0, ERRED if errs else CLEAN)))
            given.append(served)
        with writing(self.db):
            take_in(self.install, batch, lambda project: ())
        return given

    def guidance(self, chat: str) -> set[str]:
        """Every text that the chat's next messages get."""
        return {served.guidance for served in self.say(chat, 40)}

    # The service

    def run(self) -> list[Reason]:
        """Let the runner take every step that is due."""
        return [
            each.reason for ref in sorted(pools.open_pools(self.db)) for each in advance(self.install, ref)
        ]

    def claim(self) -> list[Attempt]:
        with writing(self.db):
            due = [job for job in jobs.open_jobs(self.db) if attempts.may_start(self.install, job)]
            return [attempts.claim(self.install, job) for job in due if attempts.is_wanted(self.install, job)]

    def finish(self, claimed: Iterable[Attempt], replay: Comparison = NO_HARM) -> None:
        for attempt in claimed:
            found = attempt.found.candidate if attempt.found else None
            candidate = found or heuristic.propose(attempt.view, attempt.incumbent, attempt.allowed)
            report = Report(
                candidate=candidate, replay=replay, reason=None if candidate else Reason.NOTHING_TO_PROPOSE
            )
            with writing(self.db):
                attempts.finish(self.install, attempt.job, report, attempt.requalifies)

    def decide(self, chat: str, helps: bool) -> list[Reason]:
        decide(self.db, helps, self.pool(chat).ref)
        return self.run()

    # People

    def offer(self, chat: str, action: str) -> Offer:
        return offer(self.install, *self.whom(chat), action)

    def sign(self, chat: str, action: str, target: str | None = None, **options: Any) -> Signed:
        aimed = self.offer(chat, action)
        wish = Wish(
            action=action, expected_revision=aimed.revision, idempotency_key=self._ref(), options=options
        )
        order = Order(context_id=chat, target_ref=target or aimed.target, command=wish)
        command, chosen = command_of(order, *self.whom(chat))
        return Signed(command, chosen, issue(self.keys.issuer, command, Holder.PERSON, self.now))

    def submit(self, signed: Signed) -> Done:
        return Desk(self.state, self.settings, self.now).submit(*signed)

    def command(self, chat: str, action: str, target: str | None = None, **options: Any) -> Reason:
        return self.submit(self.sign(chat, action, target, **options)).reason

    def stage(self, chat: str, *rules: str) -> None:
        self.command(chat, "propose", rules=[{"rule": rule} for rule in rules])
        self.finish(self.claim())

    def activate(self, chat: str, *rules: str) -> str:
        """Take rules through their trial, as a person in Review would. Returns their text."""
        self.stage(chat, *rules)
        self.command(chat, "canary_start")
        self.decide(chat, helps=True)
        self.command(chat, "activate")
        self.command(chat, "canary_stop")  # its monitor
        (text,) = self.guidance(chat)
        return text

    def _ref(self) -> str:
        return f"{self._refs.getrandbits(128):032x}"
