"""Runs a function in a real process of its own, and finds and kills it at its commit points from outside."""

import json
import os
import random
import resource
import signal
import sqlite3
import sys
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any, Literal, NamedTuple

from usr.plugins.dspy_rlm.helpers.store.state import PLUGIN, State

HUNG_SECONDS = 240
_PRODUCT = str(PLUGIN / "helpers")
_channel = -1

When = Literal["before", "inside", "after"]


class Violation(Exception):
    """The plugin broke a promise."""


def require(holds: object, promise: str) -> None:
    if not holds:
        raise Violation(promise)


def tell(kind: str, value: object = None) -> None:
    """From a fork to its parent, unbuffered, so that a kill takes nothing back."""
    os.write(_channel, json.dumps([kind, value]).encode() + b"\n")


class Fork:
    def __init__(self, work: Callable[[], object]) -> None:
        global _channel
        heard, told = os.pipe()
        sys.stdout.flush()
        self.pid = os.fork()
        if not self.pid:
            _channel = told
            _live(work)
        os.close(told)
        self._lines = os.fdopen(heard)
        self.told = defaultdict[str, list[Any]](list)
        self.killed_by = 0

    def hear(self, until: str | None = None) -> None:
        for line in self._lines:
            kind, value = json.loads(line)
            self.told[kind].append(value)
            if kind == until:
                return

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        self.told["killed"].append(time.monotonic())

    def wait(self) -> "Fork":
        with self._lines:
            self.hear()
        status = os.waitpid(self.pid, 0)[1]
        self.killed_by = os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
        require(self.killed_by in (0, signal.SIGKILL, signal.SIGXFSZ), f"hung or crashed: {self.killed_by}")
        require(not self.told["violation"], "".join(self.told["violation"]))
        return self


def _live(work: Callable[[], object]) -> None:
    try:
        signal.alarm(HUNG_SECONDS)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        work()
    except BaseException as error:
        tell("violation", str(error) if isinstance(error, Violation) else traceback.format_exc(-4))
    finally:
        os._exit(0)


def limit_files(size: int) -> None:
    """The kernel refuses any write past this offset of a file."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


class Kill(NamedTuple):
    point: str
    when: When


def watch_commits(kill: Kill | None) -> None:
    """Tell of each SQLite commit, rename, link and removal that the plugin makes, and die at one of them.

    `inside` has the kernel end the process at a write within the commit, which tears the store's file.
    """
    seen, connect = Counter[str](), sqlite3.connect
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)

    def reached(kind: str) -> None:
        stack = [frame for frame, _ in traceback.walk_stack(None) if _is_product(frame)]
        site = " < ".join([kind, *(f"{frame.f_code.co_name}:{frame.f_lineno}" for frame in stack[:4])])
        if not stack:
            return
        seen[site] += 1
        tell("point", point := f"{site} #{seen[site]}")
        if kill and kill.point == point:
            _strike(kill.when)

    def traced(*args: Any, **kwargs: Any) -> sqlite3.Connection:
        db: sqlite3.Connection = connect(*args, **kwargs)
        committed = 0

        def statement(sql: str) -> None:
            nonlocal committed
            if sql.startswith("PRAGMA user_version ="):  # a change of schema changes no row
                committed = -1
            alone = not db.in_transaction and sql.startswith(("INSERT", "UPDATE", "DELETE"))
            if alone or (sql == "COMMIT" and db.total_changes != committed):
                committed = db.total_changes
                reached("commit")

        db.set_trace_callback(statement)
        return db

    def audited(event: str, args: tuple[Any, ...]) -> None:
        in_a_tree = event == "os.remove" and args[1] != -1  # `rmtree` names a file by its open folder
        if in_a_tree or (event in ("os.rename", "os.remove", "os.link") and Path(args[0]).exists()):
            reached(event)

    vars(sqlite3)["connect"] = traced
    sys.addaudithook(audited)


def _strike(when: When) -> None:
    tell("killed", time.monotonic())
    if when == "before":
        signal.raise_signal(signal.SIGKILL)
    if when == "inside" and State().store.exists():
        limit_files(int(State().store.stat().st_size * random.uniform(0.3, 0.9)))
    sys.setprofile(_die_once_the_plugin_goes_on)


def _die_once_the_plugin_goes_on(frame: FrameType, *_: object) -> None:
    if _is_product(frame):
        signal.raise_signal(signal.SIGKILL)


def _is_product(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PRODUCT)
