"""Faults that strike at a random moment while chats run."""

import os
import random
import resource
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NoReturn

import psutil

from benchmarks.faults import stages
from benchmarks.faults.forks import Fork, limit_files, require, tell
from benchmarks.faults.inside import STATE, Inside, cli, count, events, provider_dead
from benchmarks.faults.kills import Result, finish_migration
from benchmarks.faults.promises import COUNTED, KEPT, SCORED, chat, press, restart
from rig.host import wait_for
from usr.plugins.dspy_rlm.helpers.search.environment import Environment, Status

NOBODY = 65534
CUTOVER_RENAMES, RENAME_SECONDS = 6, 0.25
STAGES = "in a trial", "before activation", "active"
Hardship = Callable[[Inside], AbstractContextManager[None]]


def _chat_for_ever(commands: bool) -> NoReturn:
    host, actions = Inside(), cycle(["pin", "unpin"])
    tell("ready")
    while True:
        chat(host)
        if commands and random.random() < 0.3:
            press(host, next(actions))
        time.sleep(0.03)


def kill_under_load(draw: random.Random) -> Result:
    before = stages.enter(draw.choice(STAGES))
    fork = Fork(partial(_chat_for_ever, commands=draw.random() < 0.5))
    fork.hear(until="ready")
    time.sleep(draw.uniform(0, 1.5))
    fork.kill()
    return Result(restart(before, fork.wait()))


def cutover_under_load(draw: random.Random) -> Result:
    """The command line is killed and then run again, while the host chats. The host must lose nothing."""
    (done := Path.cwd() / "cut over").unlink(missing_ok=True)

    def host_work() -> None:
        host = Inside()
        chat(host)
        host.service.catch_up()
        tell("ready")
        while not done.exists():
            chat(host)
            time.sleep(0.03)
        _recovers(host)

    def cut_over() -> None:
        """Slowed, so that the host writes between its steps."""
        sys.addaudithook(lambda event, _: time.sleep(RENAME_SECONDS) if event == "os.rename" else None)
        tell("ready")
        require((reply := cli(*stages.CUTOVER))["ok"], f"the cutover failed: {reply.get('message')}")

    before = stages.enter("awaiting cutover")
    host = Fork(host_work)
    host.hear(until="ready")
    try:
        command = Fork(cut_over)
        command.hear(until="ready")
        time.sleep(draw.uniform(0, CUTOVER_RENAMES * RENAME_SECONDS))
        command.kill()
        require(command.wait().killed_by, "the cutover ended before the kill")
        Fork(cut_over).wait()
    finally:
        done.touch()
        host.wait()
    return Result(restart(before, host, finish_migration))


def _recovers(host: Inside) -> None:
    wait_for(lambda: host.service.catch_up() or host.service.trouble is None)
    host.service.stop()


def _endure(hardship: Hardship, draw: random.Random, killed: bool = False) -> Result:
    """Chats go on and the trouble is shown. Every fact is written afterwards, or after a kill counted."""

    def work() -> None:
        host = Inside()
        for _ in range(draw.randrange(3)):
            chat(host)
        with hardship(host):
            for _ in range(draw.randrange(1, 4)):
                chat(host)
            wait_for(lambda: host.service.trouble)
            require(host.status()["plugin_state"] == "blocked", "the trouble was not shown")
            chat(host)
            tell("ready")
            if killed:
                threading.Event().wait()
        _recovers(host)

    before, fork = stages.enter(draw.choice(STAGES)), Fork(work)
    fork.hear(until="ready")
    if killed:
        time.sleep(draw.uniform(0, 2))
        fork.kill()
    fork.wait()
    for path in [STATE.folder, *STATE.folder.rglob("*")]:
        path.chmod(0o700)
    return Result(restart(before, fork, unwritable=killed))


def kill_while_unwritable(draw: random.Random) -> Result:
    return _endure(draw.choice([_full_disk, _read_only, _held_lock]), draw, killed=True)


@contextmanager
def _full_disk(host: Inside) -> Iterator[None]:
    """Writes fail part of the way through the journal or through the store."""
    limit_files(random.randrange(STATE.store.stat().st_size // 2))
    yield
    limit_files(resource.RLIM_INFINITY)


@contextmanager
def _read_only(host: Inside) -> Iterator[None]:
    """Modes do not bind root, so root acts as another user meanwhile."""
    modes = {path: path.stat().st_mode for path in [STATE.folder, *STATE.folder.rglob("*")]}
    modes = {path: mode for path, mode in modes.items() if not path.name.endswith("-journal")}
    for path in modes:
        path.chmod(0o555)
    if root := os.geteuid() == 0:
        os.seteuid(NOBODY)
    yield
    if root:
        os.seteuid(0)
    for path, mode in modes.items():
        path.chmod(mode)


@contextmanager
def _held_lock(host: Inside) -> Iterator[None]:
    with closing(sqlite3.connect(STATE.store, isolation_level=None, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def truncated_store(draw: random.Random) -> Result:
    """Cut while the host runs, or while it is down."""

    def cut() -> None:
        size = STATE.store.stat().st_size
        os.truncate(STATE.store, draw.choice([0, draw.randrange(size), size - draw.randrange(1, 4096)]))

    def work() -> None:
        host = Inside()
        chat(host)
        if running:
            host.settle()
            cut()
            chat(host)
            wait_for(STATE.damaged_stores)
        _recovers(host)

    running, before = draw.random() < 0.5, stages.enter(draw.choice(STAGES))
    fork = Fork(work).wait()
    if not running:
        cut()
    left = STATE.store.read_bytes()
    lost = restart(before, fork, damaged=True)
    (kept,) = STATE.folder.glob("*.damaged")
    require(running or kept.read_bytes() == left, "what was set aside is not the damaged store")
    return Result(lost)


def dead_provider(draw: random.Random) -> Result:
    """Chats cannot be answered then. They must count neither for nor against the guidance."""

    def work() -> None:
        host = Inside()
        chat(host)
        host.settle()
        counts = count(COUNTED), count(SCORED)
        provider_dead.set()
        require(all(run.exception() for run in host.round()), "the provider answered")
        host.settle()
        require((count(COUNTED), count(SCORED)) == counts, "an outage was scored")
        require(count("SELECT count(*) FROM messages WHERE ending = 'outage'"), "the outage was not recorded")
        provider_dead.clear()
        chat(host)
        _recovers(host)

    before = stages.enter(draw.choice(STAGES))
    return Result(restart(before, Fork(work).wait()))


def clock_jump(draw: random.Random) -> Result:
    def work() -> None:
        host = Inside()
        tell("expired")  # after the restart, what was recorded under a clock that was behind
        for _ in range(3):
            host.offset = draw.choice([-1, 1]) * draw.choice([3600, 86_400 * 30, 86_400 * 3650])
            chat(host)
            host.service.catch_up()
            require(host.service.trouble is None, "a jump of the clock stopped the service")
            require(count(KEPT) == count(COUNTED), "a jump of the clock erased messages")
        _recovers(host)

    before = stages.enter(draw.choice([*STAGES, "before publication"]))
    return Result(restart(before, Fork(work).wait()))


def hung_worker(draw: random.Random) -> Result:
    """It is ended by its time limit or with its host, and the search still reaches a candidate."""
    worker = Environment(Path.cwd() / "worker")
    program = Path(worker.command("")[0])
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text("#!/bin/sh\nexec sleep 600\n")
    program.chmod(0o755)
    worker._mark(Status(state="ready"))

    def hanging() -> list[int]:
        return [child.pid for child in psutil.Process().children(recursive=True) if child.name() == "sleep"]

    def work() -> None:
        os.environ["DSPY_RLM_WORKER_VENV"] = str(worker.home.parent)
        host = Inside()
        while not count("SELECT count(*) FROM jobs"):
            chat(host)
            host.service.catch_up()
        tell("worker", wait_for(hanging)[0])
        chat(host)
        tell("ready")
        if killed:
            threading.Event().wait()
        host.settle()
        _recovers(host)

    def staged_once(host: Inside) -> None:
        host.settle()
        require(events("candidate_staged") == 1, "the search did not end in one candidate")

    killed, before = draw.random() < 0.8, stages.enter("before publication")
    fork = Fork(work)
    fork.hear(until="ready")
    if killed:
        fork.kill()
    (pid,) = fork.wait().told["worker"]
    wait_for(lambda: not _is_running(pid), 10)
    return Result(restart(before, fork, staged_once))


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


# Each with its share of the runs that the commit points leave.
HARDSHIPS: dict[str, tuple[Callable[[random.Random], Result], int]] = {
    "kill under load": (kill_under_load, 7),
    "cutover under load": (cutover_under_load, 2),
    "full disk": (partial(_endure, _full_disk), 2),
    "read-only folder": (partial(_endure, _read_only), 1),
    "held lock": (partial(_endure, _held_lock), 1),
    "kill while unwritable": (kill_while_unwritable, 2),
    "truncated store": (truncated_store, 3),
    "dead provider": (dead_provider, 1),
    "clock jump": (clock_jump, 2),
    "hung worker": (hung_worker, 1),
}
