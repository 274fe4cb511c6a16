"""Runs inside the host as `rig_probe`: records hooks, sets the plugin's draws and clock, runs snippets."""

import ast
import inspect
import itertools
import os
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

POINTS = [
    "startup_migration",
    "monologue_start",
    "message_loop_start",
    "system_prompt",
    "chat_model_call_before",
    "chat_model_call_after",
    "tool_execute_before",
    "tool_execute_after",
    "message_loop_end",
    "monologue_end",
    "process_chain_end",
    *(f"_functions/agent/AgentContext/{f}/start" for f in ("communicate", "kill_process", "nudge", "remove")),
    *(f"_functions/agent/Agent/{f}/start" for f in ("monologue", "hist_add_warning", "handle_exception")),
    "_functions/agent/Agent/monologue/end",
]
CLOCK_FILE = Path(__file__).with_name("clock_offset")

trace: list[dict[str, Any]] = []
namespace: dict[str, Any] = {}


def record(point: str, agent: Any, arguments: dict[str, Any]) -> None:
    if point == "startup_migration":
        _start()
    elif point.endswith("communicate/start"):
        _fix_draws()
    entry = {"point": point.removeprefix("_functions/agent/"), "kwargs": sorted(arguments)}
    args = arguments.get("data", {}).get("args", ())
    if agent:
        entry |= {"chat": agent.context.id, "agent": agent.number}
    elif args:
        entry["chat"] = getattr(args[0], "id", args[0])
    if point.startswith("tool_execute"):
        entry |= {"tool": arguments["tool_name"], "class": type(agent.loop_data.current_tool).__name__}
    if point == "tool_execute_after":
        entry["break_loop"] = arguments["response"].break_loop
    error = args[2] if "handle_exception" in point else arguments.get("data", {}).get("exception")
    if error:
        entry["exception"] = type(error).__name__
    trace.append(entry)


async def run(code: str) -> object:
    """Run `code`, which may await, and return its last expression. Names last between calls."""
    tree = ast.parse(code)
    last = tree.body[-1]
    if isinstance(last, ast.Expr):
        tree.body[-1] = ast.copy_location(ast.Assign([ast.Name("_", ast.Store())], last.value), last)
    compiled = compile(ast.fix_missing_locations(tree), "<snippet>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.iscoroutine(pending := eval(compiled, namespace)):
        await pending
    return namespace.pop("_", None)


class ShiftedClock:
    def __init__(self, clock: Callable[[], float], offset: float) -> None:
        self.clock: Callable[[], float] = clock.clock if isinstance(clock, ShiftedClock) else clock
        self.offset = offset

    def __call__(self) -> float:
        return self.clock() + self.offset


def shift_clock() -> None:
    service = sys.modules["dspy_rlm_running"].service
    service.clock = ShiftedClock(service.clock, float(CLOCK_FILE.read_text()))


class FixedDraws:
    """The plugin's own draw, under a constant key and with each trial's messages numbered from 0."""

    def __init__(self, draw: Callable[[bytes, str, str, float], bool]) -> None:
        self.draw = draw
        self.numbers = defaultdict[str, Iterator[int]](itertools.count)

    def __call__(self, key: bytes, trial: str, message: str, probability: float) -> bool:
        return self.draw(b"rig", "", str(next(self.numbers[trial])), probability)


def _fix_draws() -> None:
    """Before each message, because the host may have loaded the plugin's modules anew."""
    serving = sys.modules.get("usr.plugins.dspy_rlm.helpers.lifecycle.serving")
    if serving and not isinstance(serving.is_treated, FixedDraws):
        vars(serving)["is_treated"] = FixedDraws(serving.is_treated)


def _start() -> None:
    threading.Thread(target=_die_with_parent, args=(os.getppid(),), daemon=True).start()
    if files := sys.modules.get("helpers.files"):
        # The host maps its own folder to /a0 and runs shells there, which may be someone's real install.
        vars(files)["normalize_a0_path"] = lambda path: path
    if CLOCK_FILE.exists() and "dspy_rlm_running" in sys.modules:
        shift_clock()


def _die_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(os.getpid(), signal.SIGKILL)
