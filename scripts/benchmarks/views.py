"""How long the six views and both status routes take over HTTP, on a large install and on a tenth of it."""

import argparse
import json
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from typing import Any, get_args

from rig.host import Host, wait_for
from rig.real import AgentZero
from rig.standin.launch import StandIn
from rig.traffic import settings
from rig.world import NO_HARM
from usr.plugins.dspy_rlm.helpers.authority.grants import Holder
from usr.plugins.dspy_rlm.helpers.authority.keys import ensure_keys
from usr.plugins.dspy_rlm.helpers.evidence.facts import Ending, Exposure, Fact, Message, Origin, Result, Step
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Blame, Kind
from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome
from usr.plugins.dspy_rlm.helpers.guidance.profile import Choice
from usr.plugins.dspy_rlm.helpers.lifecycle import attempts
from usr.plugins.dspy_rlm.helpers.lifecycle.change import Install
from usr.plugins.dspy_rlm.helpers.lifecycle.commands import act, offer
from usr.plugins.dspy_rlm.helpers.lifecycle.experiments import running_trial
from usr.plugins.dspy_rlm.helpers.lifecycle.intake import take_in
from usr.plugins.dspy_rlm.helpers.lifecycle.rules import OwnRules
from usr.plugins.dspy_rlm.helpers.settings import parse
from usr.plugins.dspy_rlm.helpers.store import jobs, pools, trials
from usr.plugins.dspy_rlm.helpers.store.database import open_writer, scalar, writing
from usr.plugins.dspy_rlm.helpers.store.state import State
from usr.plugins.dspy_rlm.helpers.values import Value
from usr.plugins.dspy_rlm.helpers.views.question import Query

CHATS, FACTS_A_CHAT, RECEIPTS_A_CHAT = 1000, 1000, 100
STEPS, DAYS = 9, 30  # with its own record, a message is ten facts
TARGET_MS, TARGET_GROWTH = 50, 2
PROJECT = "bench"
SETTINGS = settings("review") | {"trace_capture": {"event_ttl_seconds": 365 * 86_400}}
TOOLS = ("code_execution_tool", "text_editor", "search_engine", "call_subordinate", "response")
MESSAGES = "SELECT count(*) FROM messages"
OPEN_CHATS = """
from agent import AgentContext
from initialize import initialize_agent
config = initialize_agent()
for number in range({chats}):
    AgentContext(config, id=f"chat{{number}}").set_data("project", "{project}")
"""
REQUESTS: dict[str, tuple[str, dict[str, object]]] = {
    **{name: (name, {}) for name in ("status", "autopilot_status")},
    **{
        view: ("operator_projection", {"view": view})
        for view in get_args(Query.model_fields["view"].annotation)
    },
    "receipts_audit, every action": ("operator_projection", {"view": "receipts_audit", "action": "all"}),
    "receipts_audit, one chat": ("operator_projection", {"view": "receipts_audit", "receipts_of": "chat"}),
    "receipts_audit, an old page": ("operator_projection", {"view": "receipts_audit", "before": 5000}),
}


class History:
    """Fills a store through the plugin's own intake and commands. All the chats share one project."""

    def __init__(self, install: Install, chats: int) -> None:
        self.install, self.chats = install, [f"chat{number}" for number in range(chats)]
        self.project = install.keys.names.project(PROJECT)
        self._random, self._numbers = random.Random(1), count()
        self._unenrolled = iter(self.chats)

    def day(self, messages: int) -> None:
        self.take(
            [fact for _ in range(messages) for fact in self.message(self._random.choices(list(Kind), k=1))]
        )
        self.install = replace(self.install, now=self.install.now + 86_400)

    def trial(self, messages: int) -> None:
        """Starts one, and feeds it until it has a verdict or this many messages."""
        self.press("propose", OwnRules(rules=(Choice(rule="use_listed_tools"),)))
        db = self.install.db
        attempt = attempts.claim(self.install, jobs.open_jobs(db)[0])
        assert attempt.found
        attempts.finish(self.install, attempt.job, attempt.found.model_copy(update={"replay": NO_HARM}))
        self.press("canary_start")
        running = running_trial(db, self.pool)
        assert running
        ref, trial = running
        while (tally := trials.tally(db, ref)).messages < messages and not trial.verdict(
            tally, self.install.now
        ):
            treated = self._random.random() < 0.5
            errs = self._random.random() < (0.1 if treated else 0.5)
            self.take(list(self.message([Kind.UNKNOWN_TOOL] * errs, (ref, treated))))

    def undo(self) -> None:
        """Ends the trial. If it passed, activates it and rolls it back: two receipts for each chat."""
        db = self.install.db
        act(
            self.install,
            Holder.STANDING,
            "canary_conclude",
            self.project,
            self.pool,
            None,
            pools.slots(db, self.pool)[pools.Slot.EXPERIMENT],
        )
        if pools.Slot.ACTIVATION in pools.slots(db, self.pool):
            self.press("activate")
            self.press("rollback")

    @property
    def pool(self) -> str:
        return pools.pools_of(self.install.db, self.project)[0].ref

    def press(self, action: str, options: Value | None = None) -> None:
        aimed = offer(self.install, self.project, self.pool, action, options)
        act(self.install, Holder.PERSON, action, self.project, self.pool, None, aimed.target, options)

    def take(self, batch: list[tuple[Origin, Fact]]) -> None:
        take_in(self.install, batch, lambda _: self._unenrolled)

    def message(
        self, kinds: list[Kind], arm: tuple[str, bool] | None = None
    ) -> Iterator[tuple[Origin, Fact]]:
        number = next(self._numbers)
        origin, ref = Origin(PROJECT, self.chats[number % len(self.chats)], "model"), f"{number:032x}"
        for position in range(STEPS):
            kind = kinds[position] if position < len(kinds) else None
            result = Result.FAILURE if kind else Result.UNKNOWN if position == 4 else Result.SUCCESS
            yield origin, Step(ref, position, 0, self._random.choice(TOOLS), result, kind, None)
        outcome = Outcome({kind: 1 for kind in kinds if kind.blame is Blame.MISTAKE}, STEPS, 7, 60_000)
        exposure = Exposure(ref, *arm, 0.5) if arm else None
        yield origin, Message(ref, pools.NULL_REF, exposure, None, Ending.ANSWERED, STEPS, 0, 0, outcome)


def fill(folder: Path, chats: int) -> dict[str, int]:
    """Ends with a trial running, which is when the views have most to say."""
    state = State(folder)
    with closing(open_writer(state)) as db, writing(db):
        start = time.time() - DAYS * 86_400
        history = History(Install(db, state, parse(SETTINGS), start, ensure_keys(state)), chats)
        history.take(list(history.message([])))  # sets the chats up
        for day in range(1, DAYS + 1):
            while scalar(db, "SELECT count(*) FROM receipts") < chats * RECEIPTS_A_CHAT * day / DAYS:
                history.trial(1000)
                history.undo()
            history.day(chats * FACTS_A_CHAT // (STEPS + 1) * day // DAYS - scalar(db, MESSAGES))
        history.trial(20)
        rows = {
            table: scalar(db, f"SELECT count(*) FROM {table}")
            for table in ("steps", "messages", "receipts", "trials")
        }
    return {"chats": chats, "facts": rows.pop("steps") + rows.pop("messages"), **rows}


def start(stack: ExitStack, chats: int) -> tuple[Host, dict[str, int]]:
    host = Host(AgentZero.given() or StandIn(), settings=SETTINGS)
    size = fill(host.state_dir, chats)
    stack.enter_context(host)
    host.run(OPEN_CHATS.format(chats=chats, project=PROJECT))
    wait_for(lambda: ask(host, "autopilot_status")["cycle_state"] == "canary_running")
    host.command("chat0", "pin")  # returns once the service has finished its start-up check of the store
    return host, size


def ask(host: Host, name: str, chat: int = 0) -> Any:
    route, query = REQUESTS[name]
    return host.api(route, {"context_id": f"chat{chat}", **query})


def measure(hosts: list[Host], sizes: list[dict[str, int]], rounds: int) -> list[dict[str, dict[str, float]]]:
    """The hosts take turns, so that other load falls on both. Each round inspects another chat."""
    times: list[dict[str, list[float]]] = [{name: [] for name in REQUESTS} for _ in hosts]
    for turn in range(rounds + 1):
        for name in REQUESTS:
            for host, size, taken in zip(hosts, sizes, times, strict=True):
                began = time.perf_counter()
                ask(host, name, turn * 37 % size["chats"])
                taken[name].append(1000 * (time.perf_counter() - began))
    return [
        {
            name: {
                "first_ms": round(first, 1),
                "p50_ms": round(median(rest), 1),
                "p95_ms": round(quantiles(rest, n=20)[-1], 1),
            }
            for name, (first, *rest) in taken.items()
        }
        for taken in times
    ]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench views", description=__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="requests to each route at each size")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(argv)
    with ExitStack() as stack:
        hosts, sizes = map(list, zip(*[start(stack, chats) for chats in (CHATS // 10, CHATS)], strict=True))
        small, large = measure(hosts, sizes, arguments.rounds)
    worst_small, worst = (max(each["p95_ms"] for each in routes.values()) for routes in (small, large))
    growth = round(worst / worst_small, 2)
    if arguments.json:
        detail = {"small": sizes[0] | {"routes": small}, "large": sizes[1] | {"routes": large}}
        print(json.dumps({"host": hosts[0].kind, "worst_p95_ms": worst, "growth": growth, **detail}))
    else:
        print(f"{'p50 and p95, in ms':30}{CHATS // 10:>9} chats{CHATS:>9} chats")
        for name in REQUESTS:
            print(
                f"{name:30}"
                + "".join(f"{each[name]['p50_ms']:8}{each[name]['p95_ms']:7}" for each in (small, large))
            )
        print(f"Worst p95: {worst} ms (target {TARGET_MS}). Growth: {growth} (target {TARGET_GROWTH}).")
    return 0 if worst <= TARGET_MS and growth <= TARGET_GROWTH else 1
