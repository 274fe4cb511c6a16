"""The part that runs in the host's process: the plugin's own shims, on the host's own agents."""

import asyncio
import runpy
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from agent import AgentContext, LoopData
from helpers.tool import Response, Tool
from initialize import initialize_agent

ITERATIONS = 10  # in each message
PAUSE_SECONDS = 0.002  # so that caches cool and the service thread runs, as between real iterations
REPLY = '{"thoughts": ["Next step."], "tool_name": "text_editor", "tool_args": {"action": "read"}}'
RESULT = Response(message="A line of the file.\n" * 100, break_loop=False)


class TextEditor(Tool):  # type: ignore[misc]
    def __init__(self) -> None:
        self.method = None

    async def execute(self, **kwargs: object) -> None:
        """Never run: only the hooks around it are timed."""


def open_chats(count: int, project: str) -> None:
    for _ in range(count - len(AgentContext.all())):
        AgentContext(initialize_agent(), data={"project": project})


def baseline(path: Path) -> int:
    """One connection and one synced commit for each hook that records: a tool's result and a loop's end."""
    started = time.perf_counter_ns()
    for event in ("tool", "loop"):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous = FULL")
            db.execute("INSERT INTO events VALUES (?, ?)", (event, time.time()))
    return time.perf_counter_ns() - started


async def measure(plugin: str, messages: int) -> dict[str, list[int]]:
    """Nanoseconds for each iteration, each message's start and end, and the baseline, taken in turns."""
    folder = Path(plugin, "extensions/python")
    shims = {
        str(path.parent.relative_to(folder)).removeprefix("_functions/agent/"): runpy.run_path(str(path))[
            "Hook"
        ]
        for path in folder.rglob("*.py")
    }
    events = Path(plugin).parents[1] / "baseline.sqlite"
    with closing(sqlite3.connect(events)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS events (kind, at)")
    times: dict[str, list[int]] = {"iteration": [], "message": [], "baseline": []}
    agents = [context.agent0 for context in AgentContext.all()]
    model = agents[0].get_chat_model()
    for number in range(messages):
        agent = agents[number * 7 % len(agents)]

        def timed(point: str, agent: Any = agent, **kwargs: object) -> int:
            started = time.perf_counter_ns()
            shims[point](agent=agent).execute(**kwargs)
            return time.perf_counter_ns() - started

        await asyncio.create_task(_message(agent, model, timed, times))
        times["baseline"].append(baseline(events))
    return times


async def _message(agent: Any, model: Any, timed: Callable[..., int], times: dict[str, list[int]]) -> None:
    loop = agent.loop_data = LoopData()
    loop.params_temporary["log_item_generating"] = SimpleNamespace(id="reply")
    ends = timed("Agent/monologue/start", data={})
    for line in range(ITERATIONS):
        await asyncio.sleep(PAUSE_SECONDS)
        spent = timed("system_prompt", system_prompt=[], loop_data=loop)
        spent += timed("chat_model_call_after", call_data={"model": model}, response=REPLY, reasoning="")
        loop.current_tool = TextEditor()
        arguments = {"action": "read", "path": "notes.txt", "line_from": line}
        spent += timed("tool_execute_before", tool_name="text_editor", tool_args=arguments)
        agent.read_prompt("fw.text_editor.read_ok.md", path="", content="", total_lines="", warnings="")
        spent += timed("tool_execute_after", tool_name="text_editor", response=RESULT)
        times["iteration"].append(spent + timed("message_loop_end", loop_data=loop))
    times["message"].append(ends + timed("Agent/monologue/end", data={"exception": None}))
